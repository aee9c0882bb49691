//! Imports run one way, in the order of the map in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

#[test]
fn a_module_imports_only_those_after_it_on_the_map() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let map = page.split("## ").find(|section| section.starts_with("Map")).unwrap();
    let cells = map.lines().filter_map(|row| row.split('|').nth(2));
    let order: Vec<&str> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let rank = |module: &str| order.iter().position(|listed| *listed == module);

    let import = Regex::new(r"crate::(\{[^}]*\}|\w+)").unwrap();
    let mut upward = Vec::new();
    for file in ignore::Walk::new(root.join("src")).map(|entry| entry.unwrap().into_path()) {
        let path = file.strip_prefix(root.join("src")).unwrap().with_extension("");
        let Some(module) = path.iter().next().and_then(|first| first.to_str()) else { continue };
        if file.extension().is_none_or(|extension| extension != "rs") || ["lib", "main"].contains(&module) {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("`{module}` is not on the map"));
        for found in import.captures_iter(&fs::read_to_string(&file).unwrap()) {
            let names = found[1].split(|c: char| !c.is_alphanumeric());
            upward.extend(
                names
                    .filter(|name| rank(name).is_some_and(|other| other < own))
                    .map(|name| format!("{} imports {name}", path.display())),
            );
        }
    }
    assert_eq!(upward, [""; 0]);
}

#[test]
fn the_files_of_a_module_do_not_import_each_other_in_a_cycle() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = ignore::Walk::new(&source).map(|entry| entry.unwrap().into_path());
    let folders: Vec<_> = files.filter(|path| path.join("mod.rs").exists()).collect();
    assert!(folders.len() > 20);
    for folder in folders {
        let mut imports = sibling_imports(&folder, folder.strip_prefix(&source).unwrap());
        // A file that imports none of the remaining ones is in no cycle.
        while let Some(leaf) =
            imports.iter().find(|(_, used)| used.iter().all(|it| !imports.contains_key(it)))
        {
            imports.remove(&leaf.0.clone());
        }
        assert!(imports.is_empty(), "{} has a cycle among {imports:?}", folder.display());
    }
}

/// For each file or subfolder of a module, the others that it imports, directly or through the module's re-exports.
fn sibling_imports(folder: &Path, module: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned).collect()
    };
    let export = Regex::new(r"use (?:self::)?(\w+)::([^;]+);").unwrap();
    let mut owners = BTreeMap::new();
    for found in export.captures_iter(&fs::read_to_string(folder.join("mod.rs")).unwrap()) {
        owners.extend(words(&found[2]).into_iter().map(|item| (item, found[1].to_owned())));
    }

    let own_path = module.to_str().unwrap().replace('/', "::");
    let nested = Regex::new(&format!(r"(?m)^use crate::{own_path}::([^;]+);")).unwrap();
    let direct = Regex::new(&format!(r"(?m)^use (?:super|crate::{own_path})::([^;]+);")).unwrap();
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for file in ignore::Walk::new(folder).map(|entry| entry.unwrap().into_path()) {
        let path = file.strip_prefix(folder).unwrap().with_extension("");
        let Some(name) = path.iter().next().and_then(|first| first.to_str()) else { continue };
        if file.extension().is_none_or(|extension| extension != "rs")
            || name == "mod"
            || path.ends_with("tests")
        {
            continue;
        }
        let is_direct = path == Path::new(name) || path == Path::new(name).join("mod");
        let text = fs::read_to_string(&file).unwrap();
        let used =
            if is_direct { &direct } else { &nested }.captures_iter(&text).flat_map(|found| words(&found[1]));
        let siblings =
            used.filter(|word| !word.is_empty()).map(|word| owners.get(&word).cloned().unwrap_or(word));
        imports.entry(name.to_owned()).or_default().extend(siblings.filter(|sibling| sibling != name));
    }
    imports
}
