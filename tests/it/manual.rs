//! Every relative link in the manual leads to a file, and to a heading if it names one.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[test]
fn every_relative_link_resolves() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = ["README.md", "SECURITY.md", "CONTRIBUTING.md", "docs", "examples"]
        .into_iter()
        .flat_map(|start| pages_under(&root.join(start)));
    let broken: Vec<_> = pages
        .flat_map(|page| {
            broken_links(&page).into_iter().map(move |link| format!("{}: {link}", page.display()))
        })
        .collect();
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn a_missing_file_or_heading_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.md");
    let text = "# A `result.json`, it's said\n# Twice\n# Twice\n```sh\n# code\n[no link](code.md)\n```\n\
                [ok](#a-resultjson-its-said) [ok](page.md#twice-1) [ok](https://example.com/gone.md)\n\n\
                | [bad](gone.md) | ![bad](gone.png) |\n|-|-|\n| [bad](#code) | [bad](page.md#twice-2) |\n";
    fs::write(&page, text).unwrap();
    assert_eq!(broken_links(&page), ["gone.md", "gone.png", "#code", "page.md#twice-2"]);
}

fn pages_under(path: &Path) -> Vec<PathBuf> {
    if path.metadata().unwrap().is_dir() {
        fs::read_dir(path).unwrap().flat_map(|entry| pages_under(&entry.unwrap().path())).collect()
    } else {
        Vec::from_iter(path.extension().is_some_and(|it| it == "md").then(|| path.to_owned()))
    }
}

fn broken_links(page: &Path) -> Vec<String> {
    Parser::new_ext(&fs::read_to_string(page).unwrap(), Options::ENABLE_TABLES)
        .filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url.to_string())
            }
            _ => None,
        })
        .filter(|link| !link.contains("://") && !resolves(page, link))
        .collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.to_owned() } else { page.parent().unwrap().join(path) };
    if anchor.is_empty() {
        return target.exists();
    }
    fs::read_to_string(target).is_ok_and(|text| anchors(&text).contains(anchor))
}

/// The anchors that GitHub gives to headings: lower case, without punctuation, and numbered when repeated.
fn anchors(markdown: &str) -> HashSet<String> {
    let (mut anchors, mut heading) = (HashSet::new(), String::new());
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let mut slug = heading.to_lowercase().replace(' ', "-");
                slug.retain(|c| c.is_alphanumeric() || "-_".contains(c));
                let numbered = (1..).map(|number| format!("{slug}-{number}"));
                let free = std::iter::once(slug.clone()).chain(numbered).find(|it| !anchors.contains(it));
                anchors.extend(free);
            }
            _ => {}
        }
    }
    anchors
}
