use std::hint::black_box;

#[inline(never)]
fn forgets() {
    std::mem::forget(black_box(vec![1u8; 3_000_000]));
}

#[inline(never)]
fn drops() {
    black_box(vec![0u8; 5_000_000]);
}

fn main() {
    forgets();
    drops();
}
