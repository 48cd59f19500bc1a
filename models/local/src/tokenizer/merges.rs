//! Byte-pair merges, by token id. The `tokenizers` crate keeps each word's text twice as well,
//! which costs ten times the memory.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

pub(super) struct Merges {
    /// The tokens of a single character.
    letters: HashMap<char, u32>,
    /// The merge's rank, and its result.
    pairs: HashMap<(u32, u32), (u32, u32)>,
}

#[derive(Clone, Copy)]
struct Piece {
    /// `None` once it is merged into the piece before.
    token: Option<u32>,
    previous: usize,
    next: usize,
}

impl Merges {
    /// `None` if a merge is not from two words to a third. The first merge is the first to apply.
    pub fn new<'a>(
        words: &HashMap<&str, u32>,
        merges: impl ExactSizeIterator<Item = Option<(&'a str, &'a str)>>,
    ) -> Option<Self> {
        let mut pairs = HashMap::with_capacity(merges.len());
        for (rank, merge) in (0..).zip(merges) {
            let (left, right) = merge?;
            let joined = *words.get([left, right].concat().as_str())?;
            pairs.insert((*words.get(left)?, *words.get(right)?), (rank, joined));
        }
        let letters = (words.iter()).filter_map(|(word, &id)| Some((word.parse().ok()?, id)));
        Some(Self {
            letters: letters.collect(),
            pairs,
        })
    }

    /// Like transformers, this drops a character that the vocabulary lacks.
    pub fn encode(&self, word: &str, tokens: &mut Vec<u32>) {
        let known = word.chars().filter_map(|letter| self.letters.get(&letter));
        let piece = |(at, &token): (usize, &u32)| Piece {
            token: Some(token),
            previous: at.wrapping_sub(1),
            next: at + 1,
        };
        let mut pieces: Vec<_> = known.enumerate().map(piece).collect();
        let merge_at = |pieces: &[Piece], at: usize| {
            let left = pieces.get(at)?;
            let (rank, joined) = self
                .pairs
                .get(&(left.token?, pieces.get(left.next)?.token?))?;
            Some(Reverse((*rank, at, *joined)))
        };
        let mut queue: BinaryHeap<_> = (0..pieces.len())
            .filter_map(|at| merge_at(&pieces, at))
            .collect();
        while let Some(merge @ Reverse((_, at, joined))) = queue.pop() {
            // An earlier merge may have used up one of the two.
            if merge_at(&pieces, at) != Some(merge) {
                continue;
            }
            let Piece { previous, next, .. } = pieces[at];
            let after = pieces[next].next;
            pieces[next].token = None;
            (pieces[at].token, pieces[at].next) = (Some(joined), after);
            if let Some(piece) = pieces.get_mut(after) {
                piece.previous = at;
            }
            queue.extend(
                [previous, at]
                    .into_iter()
                    .filter_map(|at| merge_at(&pieces, at)),
            );
        }
        tokens.extend(pieces.iter().filter_map(|piece| piece.token));
    }
}
