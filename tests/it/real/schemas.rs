//! The schemas that we ship, applied by a real validator.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::reference::project_file;
use crate::reference::result_schema::full_result;
use crate::support::*;

#[test]
#[ignore = "needs check-jsonschema"]
fn the_schemas_accept_real_files_and_refuse_wrong_ones() {
    let world = full_result()
        .file(
            "hooks.yml",
            "review: off\nhooks: {no-huge-files: {max-kb: 9}, a: {event: proposal, run: x}, b: off}",
        )
        .file("wrong.yml", "parallel: 9")
        .file("wrong.json", "{}");
    let examples = fs::read_dir(project_file("examples/missions")).unwrap().map(|file| file.unwrap().path());
    let check = |name: &str, files: &[PathBuf]| {
        let schema = project_file(&format!("schemas/{name}.schema.json"));
        Run::of(Command::new("check-jsonschema").arg("--schemafile").arg(schema).args(files))
    };
    for (name, valid, wrong, cause) in [
        (
            "nightcrew",
            vec![project_file("demo/tally/nightcrew.yml"), world.path("hooks.yml")],
            "m.yml",
            "'tasks' was unexpected",
        ),
        ("mission", examples.collect(), "wrong.yml", "maximum of 8"),
        ("result", vec![world.path("../out/result.json")], "wrong.json", "'state' is a required"),
    ] {
        check(name, &valid).ok();
        check(name, &[world.path(wrong)]).exits(1).says(cause);
    }
}
