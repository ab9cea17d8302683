# Compiles program.cpp into `result`, as C++17 or, if that fails, as C++20.
set -e
flags="-w -pipe -O0 -pthread -fno-pie -fconcepts -fmax-errors=3 -D_GLIBCXX_DEBUG
  -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=vptr -fno-sanitize-recover=all"
[ -e "$KEPT/start.o" ] || { g++ -w -O1 -c start.cpp && mv start.o "$KEPT"; }
build() {
    g++ $flags -no-pie -s -Wl,--wrap=main "$@" program.cpp "$KEPT/start.o" -o result
}
header=harness.h
# Most of the time goes on this header. It is compiled ahead once a third program has it.
if grep -E -m1 '^ *# *(define|if|include *<bits/)' program.cpp | grep -q '<bits/stdc++.h>'; then
    echo >> "$KEPT/uses"
    if [ "$(wc -l < "$KEPT/uses")" -ge 3 ] && [ ! -e "$KEPT/all.h" ]; then
        { cat harness.h; echo '#include <bits/stdc++.h>'; } > "$KEPT/all.h"
        g++ $flags -std=gnu++17 -x c++-header "$KEPT/all.h" -o "$KEPT/new" && mv "$KEPT/new" "$KEPT/all.h.gch"
    fi
    [ ! -e "$KEPT/all.h" ] || header="$KEPT/all.h"
fi
build -std=gnu++17 -include "$header" || build -std=gnu++20 -include harness.h
