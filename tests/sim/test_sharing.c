#include "sim/network/sharing.h"
#include "sim/network/shielded_links.h"
#include "tests/support/check.h"

#include <math.h>

enum { PLACES = 12, RAILS = 8, LINKS = PLACES * RAILS };
enum { ACTIVITIES = 30, MOST_PLACES = 4, MOST_LOADS = MOST_PLACES * RAILS };

typedef struct {
    double capacity[LINKS];
    Traffic traffic[ACTIVITIES];
    LinkLoad loads[ACTIVITIES][MOST_LOADS];
} Layout;

typedef struct {
    EventQueue queue;
    Sharing *sharing;
} Solver;

static void add_load(Layout *layout, int activity, int32_t link, LinkLoad load)
{
    Traffic *traffic = &layout->traffic[activity];
    load.link = (uint32_t)link;
    layout->loads[activity][traffic->load_count++] = load;
    traffic->work_ns = fmax(traffic->work_ns,
                            load.connections * traffic->connection_bytes / layout->capacity[link]);
}

/* The links come in places of several rails. A wide activity loads all the rails of a place alike,
 * and a narrow one takes one rail, or two that always go together. */
static void draw_layout(Random *random, Layout *layout)
{
    bool rails_differ = random_between(random, 0, 1);
    for (int link = 0; link < LINKS; link++)
        layout->capacity[link] = rails_differ || link % RAILS == 0
                                     ? 12.5 * random_between(random, 1, 8)
                                     : layout->capacity[link - 1];
    int32_t rails_in_use = random_between(random, 1, 3);
    int32_t wide_count = random_between(random, 0, 1) ? 0 : random_between(random, 1, 12);
    for (int i = 0; i < ACTIVITIES; i++) {
        layout->traffic[i] = (Traffic){.loads = layout->loads[i],
                                       .connection_bytes = 1e6 * random_between(random, 1, 50)};
        int32_t place = random_between(random, 0, PLACES - 1);
        int32_t places = i < wide_count ? MOST_PLACES : random_between(random, 1, MOST_PLACES);
        for (int32_t j = 0; j < places; j++) {
            place = (place + random_between(random, 1, PLACES / MOST_PLACES)) % PLACES;
            LinkLoad load = {.copies = random_between(random, 0, 7) ? 1 : 3,
                             .connections = random_between(random, 1, 12) / 3.0};
            int32_t rail = i < wide_count ? 0 : random_between(random, 1, rails_in_use);
            int32_t end = i < wide_count ? RAILS : rail + 1 + (rail == 3);
            for (; rail < end; rail++)
                add_load(layout, i, place * RAILS + rail, load);
        }
        layout->traffic[i].work_ns *= random_between(random, 1, 3);
    }
}

static Solver *new_solver(Pool *pool, const Layout *layout, uint32_t activity_count)
{
    Solver *solver = pool_new(pool, Solver);
    event_queue_init(&solver->queue, pool, activity_count + 1);
    solver->sharing = sharing_create(pool, LINKS, activity_count, &solver->queue, 0);
    for (uint32_t i = 0; i < activity_count; i++)
        sharing_declare(solver->sharing, i, &layout->traffic[i]);
    sharing_end_declarations(solver->sharing, true);
    sharing_set_capacities(solver->sharing, layout->capacity);
    return solver;
}

static double connection_rate(const Layout *layout, const Solver *solver, uint32_t i)
{
    return sharing_speed(solver->sharing, i) * layout->traffic[i].connection_bytes /
           layout->traffic[i].work_ns;
}

/* The definition: no link is overfull, and whoever is slowed is the fastest on some full link. */
static void check_max_min_fair(const Layout *layout, const Solver *solver)
{
    double carried[LINKS] = {0};
    double fastest[LINKS] = {0};
    for (uint32_t i = 0; i < ACTIVITIES; i++) {
        for (uint32_t j = 0; j < layout->traffic[i].load_count; j++) {
            LinkLoad load = layout->loads[i][j];
            carried[load.link] +=
                load.copies * load.connections * connection_rate(layout, solver, i);
            fastest[load.link] = fmax(fastest[load.link], connection_rate(layout, solver, i));
        }
    }
    for (int link = 0; link < LINKS; link++)
        assert_true(carried[link] <= layout->capacity[link] * (1 + 1e-7));
    for (uint32_t i = 0; i < ACTIVITIES; i++) {
        double speed = sharing_speed(solver->sharing, i);
        bool has_cause = speed == 0 || speed == 1;
        for (uint32_t j = 0; j < layout->traffic[i].load_count; j++) {
            uint32_t link = layout->loads[i][j].link;
            has_cause =
                has_cause || (carried[link] >= layout->capacity[link] * (1 - 1e-6) &&
                              connection_rate(layout, solver, i) >= fastest[link] * (1 - 1e-6));
        }
        assert_true(has_cause && speed <= 1);
    }
}

typedef struct {
    Layout layout;
    Solver *incremental;
    Solver *full;
    int32_t start_odds; /* against an idle activity starting at an instant */
    double sent_bytes[ACTIVITIES];
} Trial;

/* The full solver gets the starts in the opposite order, which must not matter either. */
static void start_some(Random *random, Trial *trial)
{
    bool starts[ACTIVITIES];
    for (uint32_t i = 0; i < ACTIVITIES; i++) {
        starts[i] = !event_queue_is_set(&trial->full->queue, i) &&
                    random_between(random, 0, trial->start_odds) == 0;
        if (starts[i])
            sharing_start(trial->incremental->sharing, i, &trial->layout.traffic[i], 1);
    }
    for (uint32_t i = ACTIVITIES; i-- > 0;)
        if (starts[i])
            sharing_start(trial->full->sharing, i, &trial->layout.traffic[i], 1);
    /* A full solution now and then must leave it able to go on. */
    sharing_settle(trial->incremental->sharing, random_between(random, 0, 50) == 0);
    sharing_settle(trial->full->sharing, true);
}

/* Gives the activity that has ended, or ACTIVITIES if its timer was early. */
static uint32_t fire(Solver *solver)
{
    uint32_t activity = event_queue_fire(&solver->queue);
    if (!sharing_fire(solver->sharing, activity))
        return ACTIVITIES;
    sharing_stop(solver->sharing, activity);
    return activity;
}

static void run_to_next_end(Trial *trial)
{
    EventQueue *queue = &trial->incremental->queue;
    int64_t next_ns = event_queue_next_ns(queue);
    for (uint32_t i = 0; i < ACTIVITIES; i++) {
        assert_near(sharing_speed(trial->incremental->sharing, i),
                    sharing_speed(trial->full->sharing, i), 0);
        trial->sent_bytes[i] += connection_rate(&trial->layout, trial->incremental, i) *
                                (double)(next_ns - queue->now_ns);
    }
    while (queue->size > 0 && event_queue_next_ns(queue) == next_ns) {
        assert_int_equal(event_queue_next_ns(&trial->full->queue), next_ns);
        fire(trial->full);
        uint32_t ended = fire(trial->incremental);
        if (ended == ACTIVITIES)
            continue;
        const Traffic *traffic = &trial->layout.traffic[ended];
        double tick_bytes = traffic->connection_bytes / traffic->work_ns;
        assert_near(trial->sent_bytes[ended], traffic->connection_bytes, tick_bytes);
        trial->sent_bytes[ended] = 0;
    }
}

TEST(sharing_is_fair_conserves_bytes_and_equals_a_full_recompute)
{
    Random random = {5};
    for (int round = 0; round < 200; round++) {
        Pool *pool = pool_create(test_pool());
        Trial *trial = pool_new(pool, Trial);
        draw_layout(&random, &trial->layout);
        trial->incremental = new_solver(pool, &trial->layout, ACTIVITIES);
        trial->full = new_solver(pool, &trial->layout, ACTIVITIES);
        trial->start_odds = round % 2 ? 5 : 30;
        for (int instant = 0; instant < 100; instant++) {
            start_some(&random, trial);
            check_max_min_fair(&trial->layout, trial->incremental);
            run_to_next_end(trial);
        }
        pool_destroy(pool);
    }
}

/* Some activities ask more of a link than it has, or load it twice, as a class of groups does. */
static void add_oddities(Random *random, Layout *layout)
{
    for (int i = 0; i < ACTIVITIES; i++) {
        Traffic *traffic = &layout->traffic[i];
        if (traffic->load_count < MOST_LOADS && random_between(random, 0, 3) == 0)
            add_load(layout, i, (int32_t)traffic->loads[traffic->load_count - 1].link,
                     (LinkLoad){.copies = 2, .connections = 0.5});
        traffic->work_ns /= random_between(random, 0, 3) ? 1 : 4;
    }
}

static void change_an_idle_link(Random *random, const Trial *trial)
{
    uint32_t link = (uint32_t)random_between(random, 0, LINKS - 1);
    size_t count;
    const uint32_t *users = sharing_link_users(trial->full->sharing, link, &count);
    for (size_t i = 0; i < count; i++)
        if (event_queue_is_set(&trial->full->queue, users[i]))
            return;
    double bytes_per_ns = 12.5 * random_between(random, 1, 8);
    sharing_set_capacity(trial->full->sharing, link, bytes_per_ns);
    sharing_set_capacity(trial->incremental->sharing, link, bytes_per_ns);
}

TEST(odd_loads_and_changing_links_get_the_rates_of_a_full_recompute)
{
    Random random = {6};
    for (int round = 0; round < 100; round++) {
        Pool *pool = pool_create(test_pool());
        Trial *trial = pool_new(pool, Trial);
        draw_layout(&random, &trial->layout);
        add_oddities(&random, &trial->layout);
        trial->incremental = new_solver(pool, &trial->layout, ACTIVITIES);
        trial->full = new_solver(pool, &trial->layout, ACTIVITIES);
        for (int instant = 0; instant < 200; instant++) {
            trial->start_odds = instant % 50 < 10 ? 10 : 150;
            start_some(&random, trial);
            run_to_next_end(trial);
            change_an_idle_link(&random, trial);
        }
        pool_destroy(pool);
    }
}

/* As where all-to-alls meet sends: the wide activities weigh far more, so the narrow ones make
 * small moves that their other links need not hear of. Equal links and weights bring ties. */
static void make_crowded(Random *random, Layout *layout)
{
    for (int link = 0; link < LINKS; link++)
        layout->capacity[link] = link < LINKS / 2 ? 400 : 800;
    for (int i = 0; i < ACTIVITIES; i++) {
        Traffic *traffic = &layout->traffic[i];
        bool is_wide = traffic->load_count == MOST_LOADS;
        for (uint32_t j = 0; j < traffic->load_count; j++) {
            layout->loads[i][j].copies = 1;
            layout->loads[i][j].connections = is_wide ? 56 : 1;
        }
        traffic->connection_bytes = 1e6 * random_between(random, 1, 2);
        traffic->work_ns = traffic->connection_bytes / (is_wide ? 5 : 200);
    }
}

TEST(crowded_links_get_the_rates_of_a_full_recompute)
{
    Random random = {7};
    for (int round = 0; round < 100; round++) {
        Pool *pool = pool_create(test_pool());
        Trial *trial = pool_new(pool, Trial);
        draw_layout(&random, &trial->layout);
        make_crowded(&random, &trial->layout);
        trial->incremental = new_solver(pool, &trial->layout, ACTIVITIES);
        trial->full = new_solver(pool, &trial->layout, ACTIVITIES);
        trial->start_odds = round % 2 ? 2 : 20;
        for (int instant = 0; instant < 200; instant++) {
            start_some(&random, trial);
            check_max_min_fair(&trial->layout, trial->incremental);
            run_to_next_end(trial);
        }
        pool_destroy(pool);
    }
}

/* The timer of the long one then fires early, and must still end it on the right tick. */
TEST(an_activity_whose_rate_changes_often_ends_on_time)
{
    /* Both ask for all of a link, so each visit of 100 ns alone costs the long one 100 ns too. */
    Layout layout = {.capacity = {100}, .loads = {{{0, 1, 1}}, {{0, 1, 1}}}};
    layout.traffic[0] = (Traffic){layout.loads[0], 1, 1e6, 10000};
    layout.traffic[1] = (Traffic){layout.loads[1], 1, 1e4, 100};
    for (int64_t visits = 0; visits < 60; visits++) {
        Solver *solver = new_solver(test_pool(), &layout, 2);
        sharing_start(solver->sharing, 0, &layout.traffic[0], 1);
        int64_t visits_left = visits;
        bool is_visited = false;
        for (uint32_t ended = ACTIVITIES; ended != 0;) {
            sharing_settle(solver->sharing, false);
            if (!is_visited && visits_left-- > 0) {
                sharing_start(solver->sharing, 1, &layout.traffic[1], 1);
                sharing_settle(solver->sharing, false);
                is_visited = true;
            }
            ended = fire(solver);
            is_visited &= ended != 1;
        }
        assert_int_equal(solver->queue.now_ns, 10000 + 100 * visits);
    }
}

TEST(a_link_is_shared_between_connections_not_activities)
{
    /* Three connections and one on 100 GB/s get 25 each: all of the first's time alone is 3/4. */
    Layout layout = {.capacity = {100}, .loads = {{{0, 1, 3}}, {{0, 1, 1}}}};
    layout.traffic[0] = (Traffic){layout.loads[0], 1, 1000, 30};
    layout.traffic[1] = (Traffic){layout.loads[1], 1, 1000, 10};
    Solver *solver = new_solver(test_pool(), &layout, 2);
    sharing_start(solver->sharing, 0, &layout.traffic[0], 1);
    sharing_start(solver->sharing, 1, &layout.traffic[1], 1);
    sharing_settle(solver->sharing, false);
    assert_near(sharing_speed(solver->sharing, 0), 0.75, 1e-8);
    assert_near(sharing_speed(solver->sharing, 1), 0.25, 1e-8);
}

/* The change, if there is one, makes a second epoch. */
static Layout *without_shielded_links(Pool *pool, const Layout *layout, uint32_t activity_count,
                                      const CapacityChange *change)
{
    PlanSet sets[ACTIVITIES];
    Flow flows[ACTIVITIES];
    for (uint32_t i = 0; i < activity_count; i++) {
        flows[i] = (Flow){layout->traffic[i], .slice_count = 1};
        sets[i] = (PlanSet){plan_list_of_one(pool, (Plan){&flows[i], .flow_count = 1}),
                            .communicator = (int32_t)i};
    }
    const Epoch epochs[] = {{0}, {1000, change, 1}};
    PlanTable table =
        shielded_links_leave_out(pool, &(PlanTable){LINKS, layout->capacity, epochs, change ? 2 : 1,
                                                    sets, .set_count = activity_count});
    Layout *lean = pool_copy(pool, layout, 1, sizeof *layout);
    for (uint32_t i = 0; i < activity_count; i++)
        lean->traffic[i] = table.sets[i].list->plans->flows->slice;
    return lean;
}

TEST(leaving_out_shielded_links_changes_no_rate)
{
    uint32_t loads_left_out = 0;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        Pool *pool = pool_create(test_pool());
        Random random = {seed};
        Layout *layout = pool_new(pool, Layout);
        draw_layout(&random, layout);
        /* Some ask for more than their links have, so that their demands are clamped. */
        for (uint32_t i = 0; seed % 2 && i < ACTIVITIES; i++)
            layout->traffic[i].work_ns /= random_between(&random, 1, 4);
        const Layout *lean = without_shielded_links(pool, layout, ACTIVITIES, NULL);
        Sharing *plain = new_solver(pool, layout, ACTIVITIES)->sharing;
        Sharing *quick = new_solver(pool, lean, ACTIVITIES)->sharing;
        for (uint32_t i = ACTIVITIES; i-- > 0;) {
            loads_left_out += layout->traffic[i].load_count - lean->traffic[i].load_count;
            sharing_start(plain, i, &layout->traffic[i], 1);
            sharing_start(quick, i, &lean->traffic[i], 1);
            sharing_settle(plain, true);
            sharing_settle(quick, false);
            for (uint32_t j = i; j < ACTIVITIES; j++)
                assert_true(sharing_speed(plain, j) == sharing_speed(quick, j));
        }
        pool_destroy(pool);
    }
    assert_true(loads_left_out > 1000);
}

TEST(a_shield_must_hold_for_all_traffic_in_every_epoch)
{
    Pool *pool = test_pool();
    Layout layout = {.capacity = {60, 50},
                     .loads = {{{0, 1, 1}, {1, 1, 1}}, {{0, 1, 1}, {1, 1, 1}}}};
    layout.traffic[0] = (Traffic){layout.loads[0], 2, 1000, 40};
    layout.traffic[1] = (Traffic){layout.loads[1], 2, 1000, 40};
    const Traffic *lean = without_shielded_links(pool, &layout, 2, NULL)->traffic;
    assert_int_equal(lean->load_count, 1);
    assert_int_equal(lean->loads->link, 1);

    const CapacityChange shield_slows = {1, 10};
    const CapacityChange link_slows = {0, 45};
    const CapacityChange shield_speeds_up = {1, 70};
    assert_int_equal(without_shielded_links(pool, &layout, 2, &shield_slows)->traffic->load_count,
                     1);
    assert_int_equal(without_shielded_links(pool, &layout, 2, &link_slows)->traffic->load_count, 2);
    assert_int_equal(
        without_shielded_links(pool, &layout, 2, &shield_speeds_up)->traffic->load_count, 2);

    layout.loads[1][0].connections = 1.3;
    assert_int_equal(without_shielded_links(pool, &layout, 2, NULL)->traffic->load_count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sharing_is_fair_conserves_bytes_and_equals_a_full_recompute),
        cmocka_unit_test(odd_loads_and_changing_links_get_the_rates_of_a_full_recompute),
        cmocka_unit_test(crowded_links_get_the_rates_of_a_full_recompute),
        cmocka_unit_test(an_activity_whose_rate_changes_often_ends_on_time),
        cmocka_unit_test(a_link_is_shared_between_connections_not_activities),
        cmocka_unit_test(leaving_out_shielded_links_changes_no_rate),
        cmocka_unit_test(a_shield_must_hold_for_all_traffic_in_every_epoch),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
