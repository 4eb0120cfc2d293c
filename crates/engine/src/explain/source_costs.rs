//! The cost of each line of a side's files, for the HTML report.

use std::rc::Rc;

use super::leads::Sources;
use super::text::Text;
use kparity_analysis::profile::CostComparison;
use kparity_model::results::{LineCost, SideId, SourceCosts};

const MOST_LINES_SHOWN: usize = 400;
const LINES_AROUND: usize = 30;

/// The part of each file that has a cost, with each line's share of the larger total.
pub(super) fn source_costs(
    sources: &Sources,
    costs: &CostComparison,
    side: SideId,
) -> Vec<SourceCosts> {
    let (index, total) = (side.index(), costs.total(0).max(costs.total(1)));
    let (rows, by_row) = (sources.code.twins.rows(index), costs.by_row(index));
    let of_file = |(file, text): (usize, &Rc<Text>)| {
        let line = |(number, text): (u32, &str)| LineCost {
            line: number,
            text: text.to_owned(),
            cost: 0.0,
        };
        let mut lines = Vec::from_iter((1..).zip(text.text.lines()).map(line));
        for (row, cycles) in by_row.iter().filter(|(row, _)| rows[**row].file == file) {
            lines[*rows[*row].lines.start() as usize - 1].cost += cycles / total;
        }
        let has_cost = Vec::from_iter(lines.iter().filter(|it| it.cost > 0.0).map(|it| it.line));
        let distance =
            |line: &LineCost| has_cost.iter().map(|other| other.abs_diff(line.line)).min();
        lines.retain(|line| distance(line).is_some_and(|it| it as usize <= LINES_AROUND));
        lines.sort_by_cached_key(|line| (distance(line), std::cmp::Reverse(line.cost.to_bits())));
        lines.truncate(MOST_LINES_SHOWN);
        lines.sort_by_key(|line| line.line);
        (!lines.is_empty()).then(|| SourceCosts { side, file: text.file_name(), lines })
    };
    sources.texts[index].iter().enumerate().filter_map(of_file).collect()
}
