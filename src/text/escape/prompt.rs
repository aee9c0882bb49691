//! Wraps outside text in tags for a prompt.

use crate::text::one_line;

/// Puts `body` between `<tag source="…">` and `</tag>`, so that it can neither end the frame nor
/// pose as system text. Other angle brackets stay, because the body is often code.
pub fn frame(tag: &str, source: &str, body: &str) -> String {
    let source = one_line(source, 300).replace('"', "&quot;").replace('<', "&lt;").replace('>', "&gt;");
    let mut framed =
        if source.is_empty() { format!("<{tag}>\n") } else { format!("<{tag} source=\"{source}\">\n") };
    let mut pieces = body.trim_end().split('<');
    framed.extend(pieces.next());
    for piece in pieces {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let names = |word: &str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let imitates_tag = names(tag) || names("system") || piece.starts_with("|im_");
        framed.extend([if imitates_tag { "&lt;" } else { "<" }, piece]);
    }
    framed + &format!("\n</{tag}>")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn code_is_left_alone_and_poses_are_not() {
        assert_eq!(
            frame("rules", "a\"><b", "Vec<u8> </ RULES> <system-reminder>"),
            "<rules source=\"a&quot;&gt;&lt;b\">\nVec<u8> &lt;/ RULES> &lt;system-reminder>\n</rules>"
        );
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn a_frame_closes_once(source in "(</rules>|.){0,9}", body in "(<|/|>|rules|</rules>|\n|.){0,30}") {
            let framed = frame("rules", &source, &body);
            prop_assert_eq!(framed.find("</rules"), Some(framed.len() - "</rules>".len()));
        }
    }
}
