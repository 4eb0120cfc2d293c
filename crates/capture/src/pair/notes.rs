//! What the user should know about a pair. Each note is also a comment in its file.

use super::{Attempt, Replay};
use crate::joint::Shared;

impl Attempt<'_> {
    /// `names` are the programs'.
    pub fn notes(&self, names: &[String; 2]) -> Vec<String> {
        let mut notes = Vec::from_iter((0..2).flat_map(|side| self.notes_on(side, &names[side])));
        if self.joint.launches[0].operands.iter().any(|it| it.is_trivial) {
            notes.push(
                "The programs' outputs are all zeros or infinities here, so the pair shows little"
                    .into(),
            );
        }
        let is_sorted =
            |it: &&Shared| self.joint.operands(it.operands).iter().any(|it| it.is_unordered);
        for sorted in self.joint.outputs().filter(is_sorted) {
            let name = &self.joint.operands(sorted.operands)[1].name;
            notes.push(format!(
                "`{name}` is written in no fixed order, so it is compared after sorting"
            ));
        }
        for sums in self.joint.outputs().filter(|it| it.is_sum) {
            let name = &self.joint.operands(sums.operands)[1].name;
            notes.push(format!(
                "`{name}` has one value for each group, so only its total is compared"
            ));
        }
        notes
    }

    fn notes_on(&self, side: usize, who: &str) -> Vec<String> {
        let launch = &self.joint.launches[side];
        let mut notes = Vec::from_iter(launch.code.note.iter().map(|note| format!("{who} {note}")));
        notes.extend(launch.left_out.iter().map(|what| format!("In {who}, {what}")));
        notes.extend(match &self.replays[side] {
            Replay::Same => None,
            Replay::Differs(why) => {
                Some(format!("{who}'s replay differs from what its program got: {why}"))
            }
            Replay::NotRun(why) => Some(format!("{who}'s side was not replayed: {why}")),
        });
        for (_, lone) in self.joint.lone(side).filter(|(_, it)| it.is_written) {
            notes.push(format!(
                "{who} writes `{}`, which has no twin and is not compared",
                lone.name
            ));
        }
        for longer in self.joint.outputs().filter(|it| self.writes_padding(side, it)) {
            let name = &launch.operands[longer.operands[side]].name;
            notes.push(format!("{who}'s `{name}` is longer, and what it writes past the other's end is not compared"));
        }
        notes
    }

    fn writes_padding(&self, side: usize, shared: &Shared) -> bool {
        let own = self.joint.operands(shared.operands)[side];
        let (host, whole) = (&shared.common.host, &shared.common.sides[side]);
        let is_past = |element: usize| element * whole.len >= host.len * own.len;
        !shared.is_sum
            && whole.element == host.element
            && whole.len > host.len
            && own.changed_elements().any(is_past)
    }
}
