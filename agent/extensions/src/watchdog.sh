# Leads a process group. Its input is a pipe from leo, which closes however leo ends.
# A line asks the family to end. The end of input ends it.
trap '' HUP INT TERM TSTP TTIN TTOU
family=

# The group and all its descendants, even in other sessions, as roslaunch's nodes are.
find_family() {
    family=$(grep -sH '' /proc/[0-9]*/stat | awk -v group=$$ -v known="$family" '
        {
            split($0, path, "/")
            sub(/.*\) /, "")
            if ($1 != "Z") { parent[path[3]] = $2; group_of[path[3]] = $3 }
        }
        END {
            for (count = split(known, earlier, " "); count > 0; count--) member[earlier[count]] = 1
            for (pid in group_of) {
                is_mine = 0
                for (up = pid; up in parent; up = parent[up]) if (up == group) is_mine = 1
                if (group_of[pid] == group && !is_mine) member[pid] = 1
            }
            for (pid in group_of)
                for (up = pid; up in parent; up = parent[up])
                    if (up in member) { printf "%s ", pid; break }
        }')
}

while read -r _; do
    find_family
    kill -s TERM $family
done
find_family
if [ "$family" ]; then
    kill -s TERM $family
    sleep 0.5
    find_family
    kill -s KILL $family
fi
kill -s KILL 0
