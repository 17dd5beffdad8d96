//! What one slice prints and logs.

use crate::limits::{self, LOG_BYTES_PER_SLICE, LOG_ENTRIES_PER_SLICE};
use crate::{Entry, Result, Stream, Time};

const MAX_ENTRY_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Journal {
    entries: Vec<Entry>,
    output_bytes: usize,
    log_bytes: usize,
    log_entries: usize,
    dropped: Option<(Time, usize)>,
}

impl Journal {
    pub fn write(&mut self, stream: Stream, mut bytes: &[u8], now: Time) -> Result<()> {
        if stream == Stream::Output {
            self.output_bytes += bytes.len();
            let what = "what the command printed between two waits";
            limits::check_bytes(self.output_bytes, limits::STDOUT_BYTES_PER_SLICE, what)?;
        } else {
            let room = if self.log_entries < LOG_ENTRIES_PER_SLICE {
                LOG_BYTES_PER_SLICE - self.log_bytes
            } else {
                0
            };
            if bytes.len() > room {
                self.dropped.get_or_insert((now, 0)).1 += bytes.len() - room;
                bytes = &bytes[..room];
            }
            self.log_bytes += bytes.len();
        }
        let continues = matches!(stream, Stream::Output | Stream::Printed);
        for part in bytes.chunks(MAX_ENTRY_BYTES) {
            match self.entries.last_mut() {
                Some(last)
                    if continues && last.stream == stream && last.bytes.len() < MAX_ENTRY_BYTES =>
                {
                    last.bytes.extend_from_slice(part);
                }
                _ => {
                    self.log_entries += usize::from(stream != Stream::Output);
                    self.entries.push(Entry {
                        at: now,
                        stream,
                        bytes: part.to_vec(),
                    });
                }
            }
        }
        Ok(())
    }

    pub fn mask(&mut self, mask: &crate::secrets::Mask) {
        self.entries
            .iter_mut()
            .for_each(|entry| mask.bytes(&mut entry.bytes));
    }

    pub fn into_entries(mut self) -> Vec<Entry> {
        self.entries.extend(self.dropped.map(|(at, bytes)| {
            Entry {
                at,
                stream: Stream::Warn,
                bytes: format!(
                    "{bytes} bytes of log were dropped: there was too much between two waits"
                )
                .into(),
            }
        }));
        self.entries
    }
}
