#!/bin/sh
# Makes the reference results, from the repository's root: all of them, or the parts named.
# A part that was stopped carries on from its records. README.md has the data and the times.
set -eu

run() {  # into a folder under this one, with the remaining options
    folder=results/reference/$1
    shift
    levbench run --out "$folder" "$@"
}

leaderboard() {
    run leaderboard --suite leaderboard --unclustered \
        --data fountain-sim --data data/lcrc --data data/cnr-part --data data/16s \
        --data 'fountain-sim[oligos=10000,length=110,substitution=0.04,insertion=0.04,deletion=0.04,quality=8]' \
        --data 'fountain-sim[oligos=10000,length=60,substitution=0.01,deletion=0.02]'
}

search() {
    run search/fountain-sim --suite search
    run search/real --suite search --task 'search[pools=none]' --unclustered \
        --data data/lcrc --data data/cnr-part --data data/16s
}

cluster() {
    run cluster/fountain-sim --suite cluster
    # The hard pools do not depend on the data set, and tuning the rivals on LCRC takes long.
    set -- --suite cluster --task 'cluster[pools=none]' --method gridsketch --method binned-minhash
    run cluster/cnr-part --data data/cnr-part "$@"
    run cluster/lcrc --data data/lcrc --tool levbench-cluster "$@"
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

for part in ${*:-leaderboard search cluster table1 weights theory}; do
    case $part in
        leaderboard | search | cluster | table1 | weights | theory) "$part" ;;
        *) echo "unknown part $part: choose from leaderboard, search, cluster, table1, weights, theory" >&2; exit 2 ;;
    esac
done
