//! Figures for the reviewer.

use super::*;

#[test]
fn the_reviewer_is_told_only_what_the_change_introduced() {
    let model = ModelServer::new();
    let settings = "test: off\nmeasure:\n  todo: grep -Hn TODO notes.txt\n  lines: wc -l < notes.txt\n  absent: no-such-linter\n";
    let world = project().file("nightcrew.yml", settings).file("notes.txt", "TODO old\n").model(&model);
    review(&world, r"printf 'TODO new\nfine\nTODO old\n' > notes.txt", &[]).ok();

    let told = model.last("reviewer").text();
    assert_has(&told, "Size: +2 -0 lines, 1 file in 1 folder.");
    assert_has(&told, "Measure `todo`: 1 new.\n  notes.txt:1: TODO new\n");
    assert_has(&told, "Measure `lines`: 1 on the base, 3 now.");
    assert_has(&told, "Measure `absent`: could not be read: the command exited with status 127");
}

#[test]
fn a_measure_that_was_not_read_gets_no_tick() {
    let model = ModelServer::new();
    let settings = "test: off\nmeasure:\n  lines: wc -l notes.txt\n  piped: no-such-linter . | tail -5\n  \
                    prose: echo Found 3 faults.\n  clean: echo All checks passed!\n";
    let world = project().file("nightcrew.yml", settings).file("notes.txt", "a\n").model(&model);
    review(&world, "echo b >> notes.txt", &[]).ok();

    let report = world.read("../out/report.md");
    assert_has(&report, "▫️ **Measure `lines`:** 1 → 2");
    assert_has(&report, "⚠️ **Measure `piped`:** not measured: ");
    assert_has(
        &report,
        "▫️ **Measure `prose`:** exited 0; no number or diagnostic was read in `Found 3 faults.`",
    );
    assert_has(&report, "✅ **Measure `clean`:** nothing new");
    assert_has(&model.last("reviewer").text(), "was read. Its last line: Found 3 faults.");
}

#[test]
fn files_outside_a_tasks_own_are_named() {
    let model = ModelServer::new()
        .agent("task:docs", [bash("mkdir docs; echo a > docs/a.md; echo >> calc.sh"), done("Done.")]);
    let tasks =
        "goal: document\ntasks:\n  - {id: docs, role: docs, title: Docs, brief: Write, files: [docs/]}\n";
    let world = project().commit().file("../mission.yml", tasks).model(&model);
    world.run(["run", "--mission", "../mission.yml"]).ok();
    assert_has(
        &model.last("reviewer").text(),
        "Touched by task `docs` outside its declared files: calc.sh\n",
    );
}
