//! A reader can reach every page of the manual, and every link in it leads somewhere.

use std::fs;
use std::path::{Path, PathBuf};

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    fs::read_dir(project().join("docs"))
        .unwrap()
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

/// Reads a page without its code blocks, in which `#` starts a comment and not a heading.
fn prose(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    text.split("```").step_by(2).collect()
}

/// Returns the anchor that GitHub gives to each heading.
fn anchors(page: &Path) -> Vec<String> {
    let mut anchors = Vec::new();
    for heading in prose(page).lines().filter(|line| line.starts_with('#')) {
        let title = heading.trim_start_matches('#').trim();
        let mut anchor = title.to_lowercase().replace(' ', "-");
        anchor.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
        anchors.push(anchor);
    }
    anchors
}

#[test]
fn every_link_in_the_manual_has_a_target() {
    let mut pages = pages();
    pages.extend(["README.md", "CHANGELOG.md"].map(|name| project().join(name)));
    let mut checked = 0;
    for page in pages {
        for rest in prose(&page).split("](").skip(1) {
            let (link, _) = rest.split_once(')').unwrap();
            if link.contains("://") {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.parent().unwrap().join(file),
            };
            assert!(target.exists(), "{page:?} links to no file: {link}");
            assert!(
                anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor),
                "{page:?} links to no heading: {link}"
            );
            checked += 1;
        }
    }
    assert!(checked > 50, "only {checked} links were found");
}

#[test]
fn the_readme_lists_every_page_of_the_manual() {
    let readme = prose(&project().join("README.md"));
    for page in pages() {
        let cell = format!("](docs/{}) |", page.file_name().unwrap().display());
        assert!(readme.contains(&cell), "the README's table lacks {page:?}");
    }
}
