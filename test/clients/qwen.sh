#!/bin/sh
installed=${0%/*}/node_modules
export NODE_COMPILE_CACHE="$HOME/../../qwen-compile-cache"
exec node "$installed/@qwen-code/qwen-code/cli-entry.js" "$@"
