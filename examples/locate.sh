# shellcheck shell=bash disable=SC2034
# Sourced by the example scripts. In a built source tree, they run build/collsim and write under
# build/. Elsewhere they run the installed collsim and write to the current folder. Set COLLSIM to
# run another program.
here=$(dirname "${BASH_SOURCE[0]}")
if [[ -x $here/../build/collsim ]]; then
  collsim=$here/../build/collsim results=$here/../build
elif [[ -x $here/../../../bin/collsim ]]; then
  collsim=$here/../../../bin/collsim results=.
else
  collsim=collsim results=.
fi
collsim=${COLLSIM:-$collsim}
