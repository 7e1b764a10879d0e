#!/usr/bin/env bash
# What a user does with an installation. Sourced after common.sh.
: "${checkout:?}" "${build:?}"

compile_computation() { # LIBRARY ARGUMENT...
    local flags
    read -ra flags <<<"$(pkg-config --cflags fedcast)"
    cc -O2 -Wall -Werror -shared -fPIC "${flags[@]}" "${@:2}" -o "$1"
}

# The count is NumPy's; see tests/crosscheck/test_fashion_eval.py.
run_the_main_job() {
    local blas
    cp -r "$checkout"/examples/{fashion-eval,images} .
    read -ra blas <<<"$(pkg-config --cflags --libs openblas)"
    compile_computation fashion-eval/libfashion_eval.so -Iimages fashion-eval/{evaluate,linear}.c \
        "${blas[@]}"
    "$build/examples/split-images" /usr/share/datasets/fashion-mnist ordered 1000 clients.avro \
        server.safetensors
    fedcast run fashion-eval --server server.safetensors --clients clients.avro --out results.jsonl
    same "$("$build/examples/summarize-fashion" <results.jsonl | sed -n 1p)" \
        '1000 clients, 60000 images, 48828 classified correctly: 81.38%'
}

first_block_of_native_page() { # LANGUAGE
    awk -v opening="\`\`\`$1" 'inside && /^```/ { exit } inside; $0 == opening { inside = 1 }' \
        "$checkout/docs/native.md"
}

readonly SCORES='{"client_id":"a","result":{"mean":21.5,"over":1}}'

run_the_documented_computation() {
    mkdir score
    first_block_of_native_page c >score/score.c
    echo "{\"format\": 1, \"form\": \"broadcast\", $(first_block_of_native_page json)}" >score/job.json
    echo 20 >limit.json
    echo '{"client_id": "a", "data": [{"degrees": 18}, {"degrees": 25}]}' >readings.jsonl
    compile_computation score/libscore.so score/score.c
    same "$(fedcast run score --server limit.json --clients readings.jsonl)" "$SCORES"
}

# The job is native, so the library has to find fedcast-host by itself.
run_it_through_the_library() {
    local flags
    cp -r "$checkout/tests/install/consumer" .
    quietly cmake -S consumer -B consumer/build
    quietly cmake --build consumer/build
    same "$(consumer/build/consumer score limit.json readings.jsonl)" "$SCORES"

    read -ra flags <<<"$(pkg-config --cflags --libs fedcast)"
    cc consumer/consumer.c "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable=libdir fedcast)" -o linked
    same "$(./linked score limit.json readings.jsonl)" "$SCORES"
}

use_installation() { # PREFIX
    export PATH=$1/bin:$PATH CMAKE_PREFIX_PATH=$1 PKG_CONFIG_PATH=$1/lib/pkgconfig
    same "fedcast $(pkg-config --modversion fedcast)" "$("$1/bin/fedcast" --version)"
    run_the_main_job
    run_the_documented_computation
    run_it_through_the_library

    fedcast init started --engine native >commands 2>/dev/null
    grep -qF -- "-I $1/include " commands || fail "init names other headers: $(cat commands)"
    same "$(sh -e commands | wc -l)" 3
}
