//! PC sampling: at each tick, a multiprocessor notes one warp's instruction and why it waits.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;
use std::time::Duration;

use super::Cupti;
use super::raw::{self, Attribute, Parameters, PcRecord, PcRecords, Stall};
use crate::cuda_driver::raw::Handle;
use kparity_core::error::Result;
use kparity_lang::ptx::behaviour::{FileLine, InstructionStalls};

/// A sample is taken every 2 to this power of cycles.
const PERIOD: u64 = 8;
/// CUPTI's own thread reads the GPU's buffer every 100 ms.
const COLLECTING_TIME: Duration = Duration::from_millis(120);
const RECORDS_AT_ONCE: usize = 4096;
/// Each takes a search of the CUBIN.
const MOST_LOCATED: usize = 1000;
const STALL_PREFIX: &str = "smsp__pcsamp_warps_issue_stalled_";

/// A CUBIN's checksum, a function, and an offset in it.
type Pc = (u64, CString, u64);
type SamplesByStall = BTreeMap<String, f64>;

/// CUPTI stays in the driver's calls afterwards, so nothing may be timed later in this process.
pub(crate) struct PcSampler {
    cupti: Cupti,
    context: Handle,
    stall_names: BTreeMap<u32, String>,
    /// Never freed, because CUPTI's thread may write to it until the process ends.
    records: *mut PcRecords,
}

fn leaked_records(stall_count: usize) -> *mut PcRecords {
    let record = |_| PcRecord {
        size: size_of::<PcRecord>(),
        stalls: vec![Stall::default(); stall_count].leak().as_mut_ptr(),
        // SAFETY: the other fields are integers and raw pointers.
        ..unsafe { std::mem::zeroed() }
    };
    Box::into_raw(Box::new(PcRecords {
        size: size_of::<PcRecords>(),
        capacity: RECORDS_AT_ONCE,
        first: Vec::from_iter((0..RECORDS_AT_ONCE).map(record)).leak().as_mut_ptr(),
        // SAFETY: as above.
        ..unsafe { std::mem::zeroed() }
    }))
}

impl PcSampler {
    /// Call it before the code is loaded, with the context current.
    pub fn enable(context: Handle) -> Result<Self> {
        let mut this = Self {
            cupti: Cupti::load()?,
            context,
            stall_names: BTreeMap::new(),
            records: null_mut(),
        };
        let mut count = 0_usize;
        // SAFETY: the second call writes one integer.
        unsafe {
            this.call("cuptiPCSamplingEnable", ())?;
            this.call("cuptiPCSamplingGetNumStallReasons", &raw mut count)?;
        }
        let (indices, mut texts) =
            (vec![0_u32; count].leak(), vec![[0_u8; raw::STALL_NAME_BYTES]; count]);
        let mut names =
            Vec::from_iter(texts.iter_mut().map(|text| text.as_mut_ptr().cast::<c_char>()));
        let list =
            raw::StallNames { count, indices: indices.as_mut_ptr(), names: names.as_mut_ptr() };
        // SAFETY: both lists have `count` places, and each name has the room that CUPTI asks for.
        unsafe { this.call("cuptiPCSamplingGetStallReasons", list) }?;
        for (index, text) in indices.iter().zip(&texts) {
            let text = String::from_utf8_lossy(text);
            let name = text.trim_end_matches('\0').strip_prefix(STALL_PREFIX);
            // These count some of the same samples again.
            let name = name.filter(|name| !name.ends_with("_not_issued"));
            this.stall_names.extend(name.map(|name| (*index, name.to_owned())));
        }
        this.records = leaked_records(count);
        let mut attributes = [
            (raw::SAMPLING_PERIOD, [PERIOD, 0, 0]),
            (raw::STALL_REASONS, [count as u64, indices.as_ptr() as u64, 0]),
            (raw::COLLECTION_MODE, [raw::CONTINUOUS, 0, 0]),
            (raw::START_STOP_CONTROL, [1, 0, 0]),
            (raw::DATA_BUFFER, [this.records as u64, 0, 0]),
        ]
        .map(|(kind, values)| Attribute { kind, status: 0, values });
        let list = raw::Attributes { count: attributes.len(), first: attributes.as_mut_ptr() };
        // SAFETY: what the attributes point to is never freed.
        unsafe { this.call("cuptiPCSamplingSetConfigurationAttribute", list) }?;
        Ok(this)
    }

    /// # Safety
    /// `own` must be the fields that this function takes after the context, with valid pointers.
    unsafe fn call<T>(&self, name: &str, own: T) -> Result<()> {
        let size = size_of::<Parameters<T>>();
        // SAFETY: the caller guarantees the fields.
        unsafe {
            self.cupti.call(
                name,
                &mut Parameters { size, reserved: null_mut(), context: self.context, own },
            )
        }
    }

    pub fn start(&self) -> Result<()> {
        // SAFETY: it takes only the context.
        unsafe { self.call("cuptiPCSamplingStart", ()) }
    }

    /// The samples for each of `runs`, in the order of the code. The launches must have ended.
    pub fn finish(self, cubins: &[Vec<u8>], runs: usize) -> Result<Vec<InstructionStalls>> {
        let mut all = BTreeMap::new();
        // SAFETY: `records` has room for its capacity, and the others take only the context.
        unsafe {
            self.call("cuptiPCSamplingStop", ())?;
            self.take_records(&mut all);
            std::thread::sleep(COLLECTING_TIME);
            loop {
                self.call("cuptiPCSamplingGetData", self.records)?;
                if self.take_records(&mut all) == 0 {
                    break;
                }
            }
            self.call("cuptiPCSamplingDisable", ())?;
            self.take_records(&mut all);
        }
        let crcs = cubins.iter().map(|cubin| self.crc(cubin)).collect::<Result<Vec<_>>>()?;
        let total = |stalls: &SamplesByStall| stalls.values().sum::<f64>();
        let mut totals = Vec::from_iter(all.values().map(total));
        totals.sort_by(|a, b| b.total_cmp(a));
        let least = totals.get(MOST_LOCATED).copied().unwrap_or(0.0);
        let located = |(pc, stalls): (Pc, SamplesByStall)| {
            // The checksum may be that of a module which was loaded earlier.
            let has_function = || cubins.iter().position(|cubin| self.source(cubin, &pc).is_some());
            let cubin = &cubins[crcs.iter().position(|crc| *crc == pc.0).or_else(has_function)?];
            let source =
                Vec::from_iter((total(&stalls) > least).then(|| self.source(cubin, &pc)).flatten());
            let samples =
                stalls.into_iter().map(|(stall, samples)| (stall, samples / runs as f64)).collect();
            Some(InstructionStalls { source, samples })
        };
        Ok(all.into_iter().filter_map(located).collect())
    }

    /// Says how many it took.
    fn take_records(&self, all: &mut BTreeMap<Pc, SamplesByStall>) -> usize {
        // SAFETY: sampling has stopped. CUPTI has filled `count` records, each with a C string and
        // `stall_count` stalls.
        unsafe {
            let count = std::mem::take(&mut (*self.records).count);
            for record in std::slice::from_raw_parts((*self.records).first, count) {
                if record.function_name.is_null() {
                    continue;
                }
                let pc = (
                    record.cubin_crc,
                    CStr::from_ptr(record.function_name).to_owned(),
                    record.offset,
                );
                let own = all.entry(pc).or_default();
                for stall in std::slice::from_raw_parts(record.stalls, record.stall_count) {
                    if let Some(name) = self.stall_names.get(&stall.index) {
                        *own.entry(name.clone()).or_default() += f64::from(stall.samples);
                    }
                }
            }
            count
        }
    }

    fn crc(&self, cubin: &[u8]) -> Result<u64> {
        let size = size_of::<raw::CubinCrc>();
        let mut asked =
            raw::CubinCrc { size, cubin_size: cubin.len(), cubin: cubin.as_ptr(), crc: 0 };
        // SAFETY: it reads no more than `cubin` holds.
        unsafe { self.cupti.call("cuptiGetCubinCrc", &mut asked) }.map(|()| asked.crc)
    }

    fn source(&self, cubin: &[u8], (_, function, offset): &Pc) -> Option<FileLine> {
        let mut asked = raw::SourceOfPc {
            size: size_of::<raw::SourceOfPc>(),
            cubin: cubin.as_ptr(),
            function_name: function.as_ptr(),
            cubin_size: cubin.len(),
            line: 0,
            offset: *offset,
            file: null_mut(),
            folder: null_mut(),
        };
        // SAFETY: it reads no more than `cubin` holds, and gives two C strings from `malloc`, or null.
        unsafe {
            self.cupti.call("cuptiGetSassToSourceCorrelation", &mut asked).ok()?;
            let path = (!asked.file.is_null())
                .then(|| CStr::from_ptr(asked.file).to_string_lossy().into_owned());
            libc::free(asked.file.cast());
            libc::free(asked.folder.cast());
            Some((path?.rsplit('/').next()?.to_owned(), asked.line))
        }
    }
}
