#!/bin/sh
# Makes the reference results, from the repository's root: all of them, or the parts named.
# A part that was stopped carries on from its records. README.md has the data and the times.
set -eu

run() {  # into a folder under this one, with the remaining options
    folder=results/reference/$1
    shift
    levbench run --out "$folder" "$@"
}

# These suites store the errors that the leaderboard has already stored.
share_records() {
    mkdir -p "results/reference/$1/$2"
    ln -sfn "../../leaderboard/$2/records" "results/reference/$1/$2/records"
}

field() {
    run leaderboard/fountain-sim --suite leaderboard
    share_records search fountain-sim
    run search/fountain-sim --suite search
    run cluster/fountain-sim --suite cluster
    for reads in cnr-part lcrc; do
        run "leaderboard/$reads" --suite leaderboard --data "data/$reads"
        for suite in search cluster; do
            share_records "$suite" "$reads"
            run "$suite/$reads" --suite "$suite" --data "data/$reads"
        done
    done
}

table1() {
    run table1/fountain-sim --suite results/reference/table1/table1.toml --budget full \
        --seeds 5 --one-seed gru-euclidean --one-seed 'siamese[net=gru|cnn10w|cnn5w]'
}

weights() {
    run class-weight/fountain-sim --suite results/reference/class-weight/class-weight.toml \
        --budget full --seeds 1
}

theory() {
    run esd/fountain-sim --suite benchmarks/long-sweep.toml --budget full
    run diagnostics/fountain-sim --suite diagnostics --budget full
}

for part in ${*:-field table1 weights theory}; do
    case $part in
        field | table1 | weights | theory) "$part" ;;
        *) echo "unknown part $part: choose from field, table1, weights, theory" >&2; exit 2 ;;
    esac
done
