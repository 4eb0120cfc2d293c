//! Each side's arguments and launches, as rows of the stand-alone program's table.

use super::cpp;
use kparity_core::data::layout::Layout;
use kparity_model::compiled::{Code, ParameterKind};
use kparity_model::pair::{Api, Place, Plan, Pointers, Repeat, Sampling, Side, Space, Step, View};

pub(super) fn views(plan: &Plan, side: &Side) -> Vec<String> {
    let row = |(index, view): (usize, &View)| {
        let space = match view.space {
            Space::Value => "Value",
            Space::Global | Space::Constant => "Buffer",
            Space::Symbol(_) => "Symbol",
            Space::Local => "Local",
            Space::Image(_) => "Image",
            Space::Surface(_) => "Surface",
            Space::Null => "Null",
        };
        let (arg, whole) = (&plan.args[index], view.layout(side.api));
        let [host, device] = Layout::matched(&arg.element, &view.element, side.api.packing());
        let Sampling { address, linear, normalized, as_floats } =
            view.space.sampling().unwrap_or_default();
        let home = view.inside.unwrap_or(Place { arg: index, offset: 0 });
        cpp::list([
            format!("Space::{space}"),
            cpp::layout(view.len(), &device),
            cpp::layout(arg.len(), &host),
            cpp::list(view.shape.iter().rev().take(3)),
            format!("{{Address::{address:?}, {linear}, {normalized}, {as_floats}}}"),
            cpp::list([home.arg, home.offset]),
            cpp::list(view.pointers.iter().map(|field| pointers(field, &whole))),
        ])
    };
    side.views.iter().enumerate().map(row).collect()
}

fn pointers(field: &Pointers, layout: &Layout) -> String {
    let target = |target: &Option<(Place, usize)>| match target {
        Some((to, stride)) => format!("{{false, {}, {}, {stride}}}", to.arg, to.offset),
        None => "{true, 0, 0, 0}".to_owned(),
    };
    let offsets = field.lanes.iter().map(|lane| layout.lanes[*lane].offset);
    cpp::list([cpp::list(offsets), cpp::list(field.targets.iter().map(target))])
}

pub(super) fn repeat(Repeat { steps, count, swaps }: &Repeat) -> String {
    let swaps = swaps.iter().map(|swap| format!("vector<size_t>{}", cpp::list(swap)));
    format!("{{{}, {}, {count}, {}}}", steps.start, steps.end, cpp::list(swaps))
}

pub(super) fn step(step: &Step, side: &Side, codes: &[Code]) -> String {
    let is_passed = |arg: &usize| match side.views[*arg].space {
        Space::Symbol(_) => false,
        Space::Local => side.api == Api::OpenCl,
        _ => true,
    };
    let passed = step.args.iter().copied().filter(is_passed);
    let mut parameters = Vec::from_iter(passed.map(|arg| (arg, false)));
    let uncompiled = Code::default();
    let code = codes.get(step.build).unwrap_or(&uncompiled);
    let kernel = code.kernel(&step.entry);
    let shared_bytes = if side.api == Api::Cuda { code.dynamic_shared(side, step) } else { 0 };
    for (index, parameter) in kernel.iter().flat_map(|kernel| &kernel.parameters).enumerate() {
        if parameter.kind == ParameterKind::Sampler && index <= parameters.len() {
            // The read-only image before it, or else the first, or else a written one.
            let nearest = parameters[..index].iter().rev().chain(&parameters[index..]);
            let images = nearest
                .map(|(arg, _)| *arg)
                .filter(|arg| side.views[*arg].space.sampling().is_some());
            let is_written = |arg: &usize| matches!(side.views[*arg].space, Space::Surface(_));
            if let Some(image) = images.min_by_key(is_written) {
                parameters.insert(index, (image, true));
            }
        }
    }
    cpp::list([
        cpp::string(&step.name),
        step.build.to_string(),
        cpp::string(&step.entry),
        cpp::list(parameters.iter().map(|(arg, is_sampler)| format!("{{{arg}, {is_sampler}}}"))),
        cpp::list(step.rounded_global()),
        cpp::list(step.local.iter().flatten()),
        shared_bytes.to_string(),
        step.cooperative.to_string(),
        cpp::list(step.cluster.iter().flatten()),
    ])
}
