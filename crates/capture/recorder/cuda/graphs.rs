//! Snapshots of the kernels in a graph. Nothing can look between its nodes, so before the graph's own
//! launch they are run one at a time, and then every memory gets its bytes back.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::launches::{Launch, Sizes};
use super::memory::{self, Copier, Copy3d};
use super::{driver, streams};
use crate::log;
use crate::snapshot::{self, Device, Memory, Snapshot};
use crate::system::{address, lock, out, read};

const KERNEL: u32 = 0;
const COPY: u32 = 1;
const FILL: u32 = 2;
const CHILD: u32 = 4;
/// An empty node, and the record of an event.
const WITHOUT_EFFECT: [u32; 2] = [5, 7];
const COOPERATIVE: usize = 2;
const CLUSTER_DIMENSION: usize = 4;

/// For each executable graph, a clone of its graph, since the program may destroy that.
static GRAPHS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

#[repr(C)]
#[derive(Default)]
struct KernelNode {
    function: usize,
    sizes: Sizes,
    parameters: usize,
    extra: usize,
    kernel: usize,
    context: usize,
}

#[repr(C)]
#[derive(Default)]
struct FillNode {
    at: usize,
    pitch: usize,
    value: u32,
    element_size: u32,
    width: usize,
    height: usize,
}

enum Node {
    Kernel(Launch),
    Copy(Box<Copy3d>),
    Fill(FillNode),
}

/// After a call that has succeeded.
pub unsafe fn track(name: &str, parameters: usize) {
    let word = |index: usize| read::<usize>(parameters + index * size_of::<usize>());
    let forget =
        |executable| lock(&GRAPHS).remove(&executable).map(|it| driver(c"cuGraphDestroy", &[it]));
    let keep = |executable: usize| {
        let mut clone = 0_usize;
        forget(executable);
        if driver(c"cuGraphClone", &[out(&mut clone), word(1)]).is_ok() {
            lock(&GRAPHS).insert(executable, clone);
        }
    };
    match name {
        _ if name.starts_with("cuGraphInstantiate") => keep(read(word(0))),
        "cuGraphExecUpdate" => keep(word(0)),
        "cuGraphExecKernelNodeSetParams" => {
            let (clone, mut node) = (lock(&GRAPHS).get(&word(0)).copied().unwrap_or(0), 0_usize);
            let found = driver(c"cuGraphNodeFindInClone", &[out(&mut node), word(1), clone]);
            if found
                .and_then(|()| driver(c"cuGraphKernelNodeSetParams_v2", &[node, word(2)]))
                .is_err()
            {
                forget(word(0));
            }
        }
        "cuGraphExecDestroy" | "cuGraphNodeSetEnabled" => drop(forget(word(0))),
        _ if name.starts_with("cuGraphExec") && name.contains("Set") => drop(forget(word(0))),
        _ => {}
    }
}

unsafe fn listed(function: &std::ffi::CStr, of: usize) -> Result<Vec<usize>, String> {
    let mut count = 0_usize;
    driver(function, &[of, 0, out(&mut count)])?;
    let mut all = vec![0_usize; count];
    if count > 0 {
        driver(function, &[of, out(&mut all[..]), out(&mut count)])?;
    }
    Ok(all)
}

/// Each comes after those that it depends on.
unsafe fn nodes(graph: usize) -> Result<Vec<Node>, String> {
    let with_needs = |node| Ok((node, listed(c"cuGraphNodeGetDependencies", node)?));
    let mut waiting = listed(c"cuGraphGetNodes", graph)?
        .into_iter()
        .map(with_needs)
        .collect::<Result<Vec<_>, String>>()?;
    let (mut done, mut all) = (std::collections::BTreeSet::new(), Vec::new());
    while let Some(at) =
        waiting.iter().position(|(_, needs)| needs.iter().all(|it| done.contains(it)))
    {
        let (node, _) = waiting.remove(at);
        done.insert(node);
        all.extend(work_of(node)?);
    }
    Ok(all)
}

unsafe fn work_of(node: usize) -> Result<Vec<Node>, String> {
    unsafe fn ask<T: Default>(function: &std::ffi::CStr, of: &[usize]) -> Result<T, String> {
        let mut value = T::default();
        driver(function, &[of, &[out(&mut value)]].concat()).map(|()| value)
    }
    Ok(vec![match ask(c"cuGraphNodeGetType", &[node])? {
        KERNEL => {
            let attribute = |id| {
                ask::<[u64; 8]>(c"cuGraphKernelNodeGetAttribute", &[node, id]).unwrap_or_default()
                    [0]
            };
            if attribute(COOPERATIVE) as u32 != 0 || attribute(CLUSTER_DIMENSION) != 0 {
                return Err("it has a cooperative launch, or one with clusters".into());
            }
            let KernelNode { function, sizes, parameters, extra, kernel, .. } =
                ask(c"cuGraphKernelNodeGetParams_v2", &[node])?;
            let function = if function == 0 { kernel } else { function };
            Node::Kernel(Launch { function, sizes, parameters, extra, ..Launch::default() })
        }
        COPY => Node::Copy(Box::new(ask(c"cuGraphMemcpyNodeGetParams", &[node])?)),
        FILL => Node::Fill(ask(c"cuGraphMemsetNodeGetParams", &[node])?),
        CHILD => return nodes(ask(c"cuGraphChildGraphNodeGetGraph", &[node])?),
        kind if WITHOUT_EFFECT.contains(&kind) => return Ok(Vec::new()),
        _ => return Err("it has a node that is no kernel, copy or memset".into()),
    }])
}

/// The nodes' run, with what each memory held before it.
struct Rehearsal {
    copier: Copier,
    saved: BTreeMap<usize, Vec<u8>>,
}

pub unsafe fn step_through(executable: usize, stream: usize) -> Option<()> {
    if streams::is_captured(stream) {
        return None;
    }
    let _turn = snapshot::take_turn();
    let graph = lock(&GRAPHS).get(&executable).copied();
    let graph =
        graph.ok_or("it cannot be cloned, or it was changed after its instantiation".to_owned());
    let done = graph.and_then(|graph| Rehearsal::run(&nodes(graph)?, stream));
    done.map_err(|why| log::problem(&format!("a graph's kernels have no snapshots: {why}"))).ok()
}

impl Rehearsal {
    unsafe fn run(nodes: &[Node], stream: usize) -> Result<(), String> {
        let begin = |node: &Node| match node {
            Node::Kernel(launch) => {
                launch.resolve().map(|(_, name)| Snapshot::begin("cuda", &name))
            }
            _ => Ok(None),
        };
        let mut snapshots = nodes.iter().map(begin).collect::<Result<Vec<_>, _>>()?;
        snapshots.truncate(snapshots.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        if snapshots.is_empty() {
            return Ok(());
        }
        let mut this = Self { copier: Copier::new()?, saved: BTreeMap::new() };
        streams::wait_for_all(stream)?;
        let ran =
            nodes.iter().zip(snapshots).try_for_each(|(node, snapshot)| this.step(node, snapshot));
        this.saved.iter().try_for_each(|(at, bytes)| this.restore(*at, bytes)).and(ran)
    }

    /// Only what has changed is written, since the program's other threads may be using the rest.
    unsafe fn restore(&self, id: usize, old: &[u8]) -> Result<(), String> {
        let new = self.copier.read(&Memory { id, size: old.len(), ..Memory::default() })?;
        let changed = || old.iter().zip(&new).map(|(old, new)| old != new);
        let Some((first, last)) = changed().position(|it| it).zip(changed().rposition(|it| it))
        else {
            return Ok(());
        };
        self.copier.write(id + first, &old[first..=last])
    }

    unsafe fn save(&mut self, at: usize) -> Result<(), String> {
        let (memory, _) = memory::find(at).ok_or("a copy in it writes to unknown memory")?;
        if !self.saved.contains_key(&memory.id) {
            self.saved.insert(memory.id, self.copier.read(&memory)?);
        }
        Ok(())
    }

    unsafe fn step(&mut self, node: &Node, snapshot: Option<Snapshot>) -> Result<(), String> {
        let stream = self.copier.stream;
        match node {
            Node::Kernel(launch) => return self.launch(launch, snapshot),
            Node::Copy(copy) => {
                // What goes to the host changes no kernel's input.
                let Some(at) = copy.target()?.filter(|at| memory::find(*at).is_some()) else {
                    return Ok(());
                };
                self.save(at)?;
                driver(c"cuMemcpy3DAsync_v2", &[address(&**copy), stream])?;
                copy.log_write();
            }
            &Node::Fill(FillNode { at, pitch, value, element_size, width, height }) => {
                self.save(at)?;
                let fill = [c"cuMemsetD2D8Async", c"cuMemsetD2D16Async", c"cuMemsetD2D32Async"]
                    [element_size as usize / 2];
                let pitch = pitch.max(width * element_size as usize);
                driver(fill, &[at, pitch, value as usize, width, height, stream])?;
            }
        }
        streams::wait_for(stream)
    }

    /// A launch that is not wanted still has its memories saved.
    unsafe fn launch(&mut self, launch: &Launch, wanted: Option<Snapshot>) -> Result<(), String> {
        let ((function, name), is_wanted) = (launch.resolve()?, wanted.is_some());
        let mut snapshot = wanted.unwrap_or_else(|| Snapshot::new("cuda", &name, 0));
        launch.describe(function, &name, &mut snapshot)?;
        if snapshot.may_use_heap || snapshot.memories.iter().any(|it| it.is_surface) {
            return Err("a kernel in it may write a surface, or call malloc".into());
        }
        snapshot.read_before(&self.copier, |memory: &Memory, bytes| {
            if memory.extent.is_none() {
                self.saved.entry(memory.id).or_insert(bytes);
            }
        })?;
        let Sizes { grid, block, shared_bytes } = launch.sizes;
        let sizes = grid.into_iter().chain(block).chain([shared_bytes]).map(|it| it as usize);
        let rest = [self.copier.stream, launch.parameters, launch.extra];
        driver(
            c"cuLaunchKernel",
            &Vec::from_iter([function].into_iter().chain(sizes).chain(rest)),
        )?;
        streams::wait_for(self.copier.stream)?;
        if is_wanted { snapshot.finish(&self.copier) } else { Ok(()) }
    }
}
