//! When each kernel and copy ran on the device, from CUPTI's activity records.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use super::cupti;
use crate::log;
use crate::system::{self, c_text, now, out, read};

const COPY: u32 = 1;
const FILL: u32 = 2;
const KERNEL: u32 = 10;
const FORCED: usize = 1;
const PINNED: u8 = 2;
/// The offsets in a record. They have stayed the same through its versions.
const BYTES: usize = 8;
const TIMES: usize = 16;
const COPY_STREAM: usize = 40;
const KERNEL_STREAM: usize = 48;
const KERNEL_NAME: usize = 104;
const BUFFER_WORDS: usize = 1 << 17;
/// A crash loses the records of at most this time.
const FLUSH_PERIOD: Duration = Duration::from_millis(100);

static IS_ENDING: Mutex<bool> = Mutex::new(false);

/// CUPTI's numbers of this library's own streams.
static OWN_STREAMS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

pub unsafe fn leave_out(stream: usize) -> Result<(), String> {
    let mut number = 0_u32;
    cupti(c"cuptiGetStreamId", &[0, stream, out(&mut number)])?;
    system::lock(&OWN_STREAMS).insert(number);
    Ok(())
}

pub unsafe fn enable() -> Result<(), String> {
    cupti(c"cuptiActivityRegisterTimestampCallback", &[now as *const () as usize])?;
    cupti(
        c"cuptiActivityRegisterCallbacks",
        &[give_buffer as *const () as usize, take_buffer as *const () as usize],
    )?;
    [COPY, FILL, KERNEL]
        .iter()
        .try_for_each(|kind| cupti(c"cuptiActivityEnable", &[*kind as usize]))?;
    system::at_exit(flush_at_exit);
    let flush = || loop {
        std::thread::sleep(FLUSH_PERIOD);
        let is_ending = system::lock(&IS_ENDING);
        if *is_ending || cupti(c"cuptiActivityFlushAll", &[0]).is_err() {
            break;
        }
    };
    std::thread::Builder::new().spawn(flush).map(drop).map_err(|cause| cause.to_string())
}

fn flush_at_exit() {
    *system::lock(&IS_ENDING) = true;
    log::own_work(|| unsafe { cupti(c"cuptiActivityFlushAll", &[FORCED]).ok() });
}

unsafe extern "C" fn give_buffer(buffer: *mut *mut u64, size: *mut usize, most: *mut usize) {
    *buffer = Box::into_raw(vec![0_u64; BUFFER_WORDS].into_boxed_slice()).cast();
    (*size, *most) = (size_of::<[u64; BUFFER_WORDS]>(), 0);
}

unsafe extern "C" fn take_buffer(
    context: usize,
    stream: u32,
    buffer: *mut u64,
    _: usize,
    filled: usize,
) {
    let (mut record, mut dropped) = (0_usize, 0_usize);
    while cupti(c"cuptiActivityGetNextRecord", &[buffer as usize, filled, out(&mut record)]).is_ok()
    {
        log_record(record);
    }
    let _ =
        cupti(c"cuptiActivityGetNumDroppedRecords", &[context, stream as usize, out(&mut dropped)]);
    if dropped > 0 {
        log::problem("CUPTI dropped some records, so the kernels' times and counts are too low");
    }
    drop(Box::from_raw(std::ptr::slice_from_raw_parts_mut(buffer, BUFFER_WORDS)));
}

unsafe fn log_record(record: usize) {
    let ([start, end], bytes) = (read::<[u64; 2]>(record + TIMES), read(record + BYTES));
    let is_own = |at: usize| system::lock(&OWN_STREAMS).contains(&read(record + at));
    match read(record) {
        KERNEL if is_own(KERNEL_STREAM) => {}
        COPY | FILL if is_own(COPY_STREAM) => {}
        KERNEL | COPY | FILL if end == 0 => {
            log::problem("a command failed, or had not ended when the program did")
        }
        KERNEL => log::kernel("cuda", &c_text(read(record + KERNEL_NAME)), start, end),
        FILL => log::transfer("fill", bytes, false, start, end),
        COPY => match read::<[u8; 3]>(record + size_of::<u32>()) {
            [1 | 3, from, _] => log::transfer("upload", bytes, from == PINNED, start, end),
            [2 | 4, _, to] => log::transfer("download", bytes, to == PINNED, start, end),
            _ => log::transfer("copy", bytes, false, start, end),
        },
        _ => {}
    }
}
