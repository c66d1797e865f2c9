# shellcheck shell=bash
# Finds LLVM 22 and the development tools. Source it to use cargo or lit directly:
#
#     . scripts/env.sh
#
# RT_LLVM names an installation to use. RT_CACHE is where scripts/setup installs without root.

RT_CACHE=${RT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rt}

# Prints the prefix of the first LLVM 22 that has its headers and FileCheck.
rt_find_llvm() {
    local config prefix
    local -a candidates=(llvm-config-22 "$RT_CACHE/llvm/bin/llvm-config" llvm-config)
    if [[ -n ${RT_LLVM:-} ]]; then candidates=("$RT_LLVM/bin/llvm-config"); fi
    for config in "${candidates[@]}"; do
        [[ $("$config" --version 2>/dev/null) == 22.* ]] || continue
        prefix=$("$config" --prefix)
        [[ -e $prefix/include/llvm-c/Core.h ]] || continue
        if [[ -x $prefix/bin/FileCheck || -x $prefix/libexec/llvm/FileCheck ]]; then
            echo "$prefix"
            return
        fi
    done
}

rt_llvm=$(rt_find_llvm)
rt_has_mlir=false
if [[ -n $rt_llvm ]]; then
    # conda-forge keeps FileCheck and `not` in libexec.
    export PATH=$PATH:$rt_llvm/bin:$rt_llvm/libexec/llvm
    # The system's own LLVM needs no settings, so plain `cargo` shares its build with the scripts.
    if [[ $(llvm-config-22 --prefix 2>/dev/null) != "$rt_llvm" || $rt_llvm != /usr/* ]]; then
        export LLVM_SYS_221_PREFIX=$rt_llvm
        rt_rpath="-Clink-arg=-Wl,-rpath,$rt_llvm/lib"
        if [[ ${RUSTFLAGS:-} != *"$rt_rpath"* ]]; then
            export RUSTFLAGS="${RUSTFLAGS:-} $rt_rpath" RUSTDOCFLAGS="${RUSTDOCFLAGS:-} $rt_rpath"
        fi
    fi
    if [[ -e $rt_llvm/include/mlir-c/IR.h && -x $rt_llvm/bin/mlir-opt &&
        -e $rt_llvm/lib/libclang.so ]]; then
        rt_has_mlir=true
        export MLIR_SYS_220_PREFIX=$rt_llvm TABLEGEN_220_PREFIX=$rt_llvm LIBCLANG_PATH=$rt_llvm/lib
    fi
fi
# The stable ABI needs no interpreter, and PyO3 would be built anew whenever PATH led to another.
export PYO3_NO_PYTHON=1
export PATH=$RT_CACHE/venv/bin:$PATH
