//! Indexes a configuration from its tokens, since its parser stops at the first error.

use std::ops::Range;

use trawl_syntax::config::keyword_advice;
use trawl_syntax::{TokenKind, tokens};

use super::{Context, Index};

pub fn add(index: &mut Index, text: &str, range: Range<usize>) {
    let tokens = tokens(text, range);
    let word = |at: usize| tokens.get(at).map_or("", |(_, span)| &text[span.clone()]);
    // A word in a value is a model value, and names nothing in the spec.
    let (mut depth, mut awaits_value) = (0usize, false);
    for (at, (kind, span)) in tokens.iter().enumerate() {
        let before = |distance| word(at.wrapping_sub(distance));
        match word(at) {
            "=" => awaits_value = true,
            "[" | "]" => {}
            "{" | "(" => (depth, awaits_value) = (depth + 1, false),
            "}" | ")" => depth = depth.saturating_sub(1),
            name if keyword_advice(name).is_some() && name == name.to_uppercase() => {
                (depth, awaits_value) = (0, false);
            }
            name if before(1) == "[" => index.mention(name, span.clone(), Context::Module),
            _ if std::mem::take(&mut awaits_value) || depth > 0 || *kind != TokenKind::Identifier => {}
            name => {
                let context = match (before(1), word(at + 1), word(at + 2)) {
                    ("!", ..) if at > 1 => Context::Member(tokens[at - 2].1.start),
                    (_, "=" | "<-", "[") => Context::Within(word(at + 3).to_owned()),
                    _ => Context::Spec,
                };
                index.mention(name, span.clone(), context);
            }
        }
    }
}
