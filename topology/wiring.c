#include "topology/wiring.h"

int32_t wiring_count(const Wiring *wiring, DeviceKind kind)
{
    int32_t count = 0;
    for (size_t i = 0; i < wiring->devices.count; i++)
        count += wiring->devices.items[i].kind == kind;
    return count;
}

int32_t wiring_add(Pool *pool, Wiring *wiring, DeviceKind kind, const char *name)
{
    array_push(pool, &wiring->devices, (WiredDevice){name, kind, 0});
    return (int32_t)wiring->devices.count - 1;
}

WiredCable *wiring_join(Pool *pool, Wiring *wiring, int32_t one, int32_t other)
{
    array_push(pool, &wiring->cables, (WiredCable){{one, other}, FROM_KEY, FROM_KEY, 1});
    return &wiring->cables.items[wiring->cables.count - 1];
}
