//! `trace.json`, in the Trace Event Format that Perfetto opens.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::record::log::{self, Event};
use crate::summary::Summary;
use crate::timing::ProgramTimes;
use kparity_core::error::{Error, Result};
use kparity_lang::binary::names::demangled;

/// Of each program.
const MOST_EVENTS: usize = 200_000;
const GROUPS: [&str; 3] = ["host", "kernels", "transfers"];
/// Events in one track may not overlap, so a group has up to this many.
const MOST_TRACKS: usize = 64;

struct TraceEvent {
    group: usize,
    name: String,
    start: u64,
    end: u64,
    /// A transfer's bytes, and whether they are pinned.
    transfer: Option<(u64, bool)>,
}

impl TraceEvent {
    fn of(event: Event) -> Option<Self> {
        let (group, name, start, end, transfer) = match event {
            Event::Call(phase, start, end) => (0, phase.name().into(), start, end, None),
            Event::Kernel(_, name, start, end) => (1, demangled(&name), start, end, None),
            Event::Transfer(direction, bytes, pinned, start, end) => {
                (2, format!("{direction:?}").to_lowercase(), start, end, Some((bytes, pinned)))
            }
            _ => return None,
        };
        Some(Self { group, name, start, end, transfer })
    }
}

pub fn write(summary: &Summary, times: &[ProgramTimes; 2], path: &Path) -> Result<()> {
    let failed = |cause| Error::io("write", path, cause);
    let (mut file, mut separator) = (BufWriter::new(File::create(path).map_err(failed)?), "");
    file.write_all(b"{\"traceEvents\":[").map_err(failed)?;
    let mut add = |event: Value| {
        write!(file, "{}\n{event}", std::mem::replace(&mut separator, ",")).map_err(failed)
    };
    for (pid, (program, times)) in (1..).zip(summary.programs.iter().zip(times)) {
        let Some((run, _)) = &times.shown else { continue };
        let (mut events, mut is_cut) = (Vec::new(), false);
        log::read(&run.log, |event| match events.len() < MOST_EVENTS {
            true => events.extend(TraceEvent::of(event)),
            false => is_cut = true,
        })?;
        let cut = if is_cut { format!(" (its first {MOST_EVENTS} events)") } else { String::new() };
        let name = format!("{}: {}{cut}", program.name, program.command);
        add(json!({ "ph": "M", "name": "process_name", "pid": pid, "args": { "name": name } }))?;
        events.sort_by_key(|event| event.start);
        let mut ends = GROUPS.map(|_| Vec::<u64>::new());
        for TraceEvent { group, name, start, end, transfer } in events {
            let tracks = &mut ends[group];
            let track = tracks
                .iter()
                .position(|last| *last <= start)
                .unwrap_or(tracks.len())
                .min(MOST_TRACKS - 1);
            let tid = 1 + group * MOST_TRACKS + track;
            if track == tracks.len() {
                add(
                    json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": { "name": GROUPS[group] } }),
                )?;
                tracks.push(end);
            }
            tracks[track] = end;
            let [ts, dur] = [start.saturating_sub(run.start), end.saturating_sub(start)]
                .map(|it| it as f64 / 1e3);
            let args = transfer
                .map_or(json!({}), |(bytes, pinned)| json!({ "bytes": bytes, "pinned": pinned }));
            add(
                json!({ "ph": "X", "name": name, "cat": GROUPS[group], "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args }),
            )?;
        }
    }
    file.write_all(b"\n]}\n").and_then(|()| file.flush()).map_err(failed)
}
