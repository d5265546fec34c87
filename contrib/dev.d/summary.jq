# Counts the TAP lines in Meson's test log. A program that failed without such a line counts once.
def cases: [.stdout // "" | splits("\n") | select(test("^(not )?ok "))];
def failures:
  ([cases[] | select(startswith("not ok"))] | length) as $count
  | if $count == 0 and (.result | IN("OK", "SKIP") | not) then 1 else $count end;

[.[] | cases[] | select(startswith("ok"))] as $ok
| [$ok[] | select(test(" # SKIP"))] as $skipped
| ($skipped[] | sub("^ok [0-9]+ "; "skipped ") | sub(" # SKIP"; ":")),
  "\(($ok | length) - ($skipped | length)) passed, \(map(failures) | add // 0) failed"
  + (if $skipped == [] then "" else ", \($skipped | length) skipped" end)
