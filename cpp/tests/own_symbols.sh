#!/bin/sh
# Usage: own_symbols.sh ISA OBJECT...
# Fails if the objects define code that the linker could share with another instruction set.
set -eu
isa=$1
shift
symbols=$(nm --defined-only --extern-only --demangle "$@")
! printf '%s\n' "$symbols" | grep ' [TW] ' | grep -v "::$isa::"
