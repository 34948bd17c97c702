//! The difference between two long values, as lines.

use similar::{ChangeTag, DiffOp, TextDiff};
use testrig_model::text::counted;

/// Longer values are shown as a diff.
pub(crate) const SHORT_VALUE: usize = 100;
/// How many pieces of each value, from just before their first difference, are compared.
const WINDOW: usize = 500;
const CONTEXT: usize = 2;
const MAX_LINES: usize = 30;

/// Cuts a value after each item, before each branch and after each line of a string, so that a
/// diff has lines.
fn pieces(value: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, _) in value.char_indices() {
        let piece = &value[start..at];
        let is_full =
            piece.len() >= SHORT_VALUE || (piece.len() >= SHORT_VALUE / 2 && piece.ends_with(' '));
        let ends_part = piece.ends_with("\\n")
            || piece.ends_with(", ")
            || (piece.ends_with(") ") && value[at..].starts_with(['.', '(']));
        if is_full || ends_part {
            pieces.push(piece);
            start = at;
        }
    }
    pieces.push(&value[start..]);
    pieces
}

pub(crate) fn diff(left: &str, right: &str) -> Vec<String> {
    let left = pieces(left);
    let right = pieces(right);
    // A diff takes quadratic time at worst, so only a window at the first difference is compared.
    let same = left.iter().zip(&right).take_while(|(ours, theirs)| ours == theirs).count();
    let skipped = same.saturating_sub(CONTEXT);
    let [old, new] = [&left, &right].map(|all| &all[skipped..all.len().min(skipped + WINDOW)]);
    let is_whole = left.len().max(right.len()) <= skipped + WINDOW;
    let mut groups = TextDiff::from_slices(old, new).grouped_ops(CONTEXT);
    if !is_whole {
        // Where the windows end they differ for that reason alone.
        groups.truncate(1);
    }

    let mut lines = vec!["- left, + right".to_owned()];
    let mut shown = 0;
    for group in &groups {
        let [first, ..] = &group[..] else { continue };
        let passed_over = skipped + first.old_range().start - shown;
        if passed_over > 0 {
            lines.push(format!("  … {}", counted(passed_over, "equal part")));
        }
        for op in group {
            write_op(op, old, new, &mut lines);
            shown = skipped + op.old_range().end;
        }
    }
    if lines.len() > MAX_LINES || !is_whole || shown < left.len() {
        lines.truncate(MAX_LINES);
        lines.push("  …".to_owned());
    }
    lines
}

/// Each side gets a share of the lines, so that a long removal does not crowd out what replaced it.
fn write_op(op: &DiffOp, old: &[&str], new: &[&str], lines: &mut Vec<String>) {
    let mut write = |tag: ChangeTag, pieces: &[&str]| {
        let shown = pieces.iter().take(MAX_LINES / 3);
        lines.extend(shown.map(|piece| format!("{tag} {}", piece.trim_end())));
        if pieces.len() > MAX_LINES / 3 {
            lines.push(format!("{tag} …"));
        }
    };
    if let DiffOp::Equal { .. } = op {
        write(ChangeTag::Equal, &old[op.old_range()]);
    } else {
        write(ChangeTag::Delete, &old[op.old_range()]);
        write(ChangeTag::Insert, &new[op.new_range()]);
    }
}
