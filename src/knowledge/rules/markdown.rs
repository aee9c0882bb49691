//! The Markdown that matters in a rule file: `@path` imports, comments, and nightcrew's own section.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

pub const BEGIN: &str = "<!-- nightcrew:begin -->";
pub const END: &str = "<!-- nightcrew:end -->";

/// The text before and after the section that nightcrew wrote for another agent. Its own agents do not get it.
pub fn around_own_section(text: &str) -> Option<(&str, &str)> {
    let (head, after) = text.split_once(END)?;
    Some((head.rsplit_once(BEGIN)?.0, after))
}

/// `text` without its block comments. A comment in code stays.
pub fn without_comments(text: &str) -> String {
    if !text.contains("<!--") {
        return text.trim().to_owned();
    }
    let comments = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        let block = text[range.clone()].trim_end();
        let is_comment =
            block.starts_with("<!--") && block.find("-->").is_some_and(|end| end + 3 == block.len());
        (is_comment && event == Event::Start(Tag::HtmlBlock)).then_some(range)
    });
    outside(text, comments).concat().trim().to_owned()
}

/// What follows each `@` that starts a word, outside code.
pub fn mentions(text: &str) -> Vec<&str> {
    if !text.contains('@') {
        return Vec::new();
    }
    let code = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))).then_some(range)
    });
    let words = outside(text, code).into_iter().flat_map(str::split_whitespace);
    words
        .filter_map(|word| word.trim_start_matches(['(', '*']).strip_prefix('@'))
        .map(|path| path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*']))
        .filter(|path| !path.is_empty())
        .collect()
}

/// The pieces of `text` around `holes`, which come in order.
fn outside(text: &str, holes: impl Iterator<Item = Range<usize>>) -> Vec<&str> {
    let (mut pieces, mut from) = (Vec::new(), 0);
    for hole in holes {
        pieces.extend(text.get(from..hole.start));
        from = from.max(hole.end);
    }
    pieces.push(&text[from..]);
    pieces
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn imports_are_found_outside_code() {
        let text = "See @docs/my_style_guide.md, (@b.md) and me@example.test.\n`@span.md`\n```\n@fence.md\n```\n- @c";
        assert_eq!(mentions(text), ["docs/my_style_guide.md", "b.md", "c"]);
    }

    #[test]
    fn only_whole_block_comments_go() {
        let kept = "<!-- a --> Keep\n\n```\n<!-- code -->\n```";
        assert_eq!(without_comments(&format!("<!-- for\n\npeople -->\n{kept}\n")), kept);
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn exactly_the_comments_go_and_the_imports_are_found(
            blocks in prop::collection::vec((0..5, "[a-z][a-z/_]{0,6}\\.md"), 0..12),
        ) {
            let block = |(kind, path): &(i32, String)| match kind {
                0 => format!("See @{path}."),
                1 => format!("<!-- for people\n\n@{path} -->"),
                2 => format!("```\n<!-- code -->\n@{path}\n```"),
                3 => format!("Write `@{path}` or me@{path}"),
                _ => format!("- (@{path})"),
            };
            let kept = without_comments(&blocks.iter().map(block).collect::<Vec<_>>().join("\n\n"));
            let shown: Vec<_> = blocks.iter().filter(|(kind, _)| *kind != 1).map(block).collect();
            prop_assert!(kept.split_whitespace().eq(shown.join(" ").split_whitespace()), "{kept}");
            let imports = blocks.iter().filter(|(kind, _)| matches!(kind, 0 | 4)).map(|(_, path)| path);
            prop_assert_eq!(mentions(&kept), imports.collect::<Vec<_>>());
        }

        #[test]
        fn nothing_is_invented(text in "(<!--|-->|```|`|@|\n|    |> |- |é|.){0,40}") {
            let is_written = |path: &&str| text.contains(&format!("@{path}"));
            prop_assert!(mentions(&text).iter().all(is_written));
            let mut original = text.chars();
            prop_assert!(without_comments(&text).chars().all(|kept| original.any(|c| c == kept)));
        }
    }
}
