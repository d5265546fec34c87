# awk -f judge.awk [-v suggest=FILE] bounds.txt OUTPUT...
#
# Prints the worst value of each figure in the benchmarks' output, beside its bound and its goal.
# Fails if a figure is over its bound, or if a scene ran and did not give a figure that is listed.
# With `whole=1`, every listed scene must have run. With `suggest`, it also writes bounds.txt to
# FILE, with bounds that leave a margin over the worst values.

BEGIN {
    FS = "  +"
    margin = 1.15
}

FILENAME == ARGV[1] {
    table[++table_lines] = $0
    if (/^(varies|exact):/) {
        scene = $2
        kind[scene] = $1
    } else if (/^  /) {
        listed[table_lines] = figure = scene SUBSEP $4
        bound[figure] = $2
        goal[figure] = $3
    }
    next
}

/^[^ ]/ {
    scene = $0
    if (!ran[scene]++)
        scenes[++scene_count] = scene
    next
}

/^  Skipped: / {
    skipped[scene] = $0
    next
}

/^  / {
    figure = scene SUBSEP $2
    if (!seen[figure]++)
        names[scene, ++name_count[scene]] = $2
    if ($3 !~ /^-?[0-9.]+$/)
        is_no_number[figure] = 1
    if (seen[figure] == 1 || $3 + 0 > worst[figure] + 0) {
        worst[figure] = $3
        unit[figure] = $4
    }
}

function is_over(figure, limit) {
    return limit != "-" && (figure in is_no_number || worst[figure] + 0 > limit + 0)
}

function print_figure(scene, name,    figure, line) {
    figure = scene SUBSEP name
    line = sprintf("  %-48s %8s %-14s", name, worst[figure], unit[figure])
    if (figure in bound) {
        line = line sprintf(" bound %-6s goal %-6s", bound[figure], goal[figure])
        if (is_over(figure, bound[figure])) {
            line = line " OVER THE BOUND"
            failures++
        } else if (is_over(figure, goal[figure])) {
            line = line " short of the goal"
            short++
        }
    }
    sub(/ +$/, "", line)
    print line
}

function check_presence(figure,    parts, was_expected) {
    split(figure, parts, SUBSEP)
    was_expected = (whole || parts[1] in ran) && !(parts[1] in skipped)
    if (was_expected && (!(figure in seen) || seen[figure] < ran[parts[1]])) {
        print "MISSING: " parts[1] ": " parts[2]
        failures++
    }
}

# A bound is never tighter than its goal.
function suggested_line(number,    figure, parts, value) {
    figure = number in listed ? listed[number] : ""
    split(figure, parts, SUBSEP)
    if (!(figure in seen) || kind[parts[1]] != "varies:" || bound[figure] == "-")
        return table[number]
    value = sprintf("%.3g", worst[figure] * margin)
    if (goal[figure] != "-" && value + 0 < goal[figure] + 0)
        value = goal[figure]
    return sprintf("  %-6s  %-6s  %s", value, goal[figure], parts[2])
}

END {
    for (i = 1; i <= scene_count; i++) {
        print "\n" scenes[i]
        for (j = 1; j <= name_count[scenes[i]]; j++)
            print_figure(scenes[i], names[scenes[i], j])
        if (scenes[i] in skipped)
            print skipped[scenes[i]]
    }
    print ""
    for (i = 1; i <= table_lines; i++) {
        if (i in listed)
            check_presence(listed[i])
        if (suggest != "")
            print suggested_line(i) >suggest
    }
    if (scene_count == 0) {
        print "MISSING: no scene ran"
        failures++
    }
    printf "%d over the bound or missing, %d short of the goal\n", failures, short
    exit failures > 0
}
