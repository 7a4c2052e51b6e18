// usage: sharing fields|vector plain|padded SECONDS. The padding is what c2c advises.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Arc;

#[derive(Default)]
#[repr(align(64))]
struct Padded(AtomicU64);

#[derive(Default)]
#[repr(align(16))]
struct Metrics<T> {
    hits: T,
    misses: T,
}

impl Metrics<AtomicU64> {
    fn hit(&self) {
        self.hits.fetch_add(1, Relaxed); // in hit
    }
    fn miss(&self) {
        self.misses.fetch_add(1, Relaxed); // in miss
    }
}

struct Sharded {
    slots: Vec<AtomicU64>,
}

impl Sharded {
    #[inline(never)]
    fn add(&self, shard: usize) {
        self.slots[shard].fetch_add(1, Relaxed); // in add
    }
}

fn repeat<T: Send + Sync + 'static>(data: &Arc<T>, step: impl Fn(&T) + Send + 'static) {
    let data = data.clone();
    std::thread::spawn(move || loop {
        step(&data)
    });
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    match (words[1].as_str(), words[2].as_str()) {
        ("fields", "plain") => {
            let metrics = Arc::new(Metrics::<AtomicU64>::default());
            repeat(&metrics, Metrics::hit);
            repeat(&metrics, Metrics::miss);
        }
        ("fields", _) => {
            let metrics = Arc::new(Metrics::<Padded>::default());
            repeat(&metrics, |m| _ = m.hits.0.fetch_add(1, Relaxed));
            repeat(&metrics, |m| _ = m.misses.0.fetch_add(1, Relaxed));
        }
        (_, "plain") => {
            let counts = Arc::new(Sharded { slots: vec![0.into(), 0.into()] });
            repeat(&counts, |counts| counts.add(0));
            repeat(&counts, |counts| counts.add(1));
        }
        _ => {
            let slots = Arc::new(vec![Padded::default(), Padded::default()]);
            repeat(&slots, |slots| _ = slots[0].0.fetch_add(1, Relaxed));
            repeat(&slots, |slots| _ = slots[1].0.fetch_add(1, Relaxed));
        }
    }
    std::thread::sleep(std::time::Duration::from_secs_f64(words[3].parse().unwrap()));
}
