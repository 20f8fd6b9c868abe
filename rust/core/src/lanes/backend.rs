//! Chooses the instruction set at run time.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, Result};

#[cfg(target_arch = "aarch64")]
type Baseline = fearless_simd::Neon;
#[cfg(target_arch = "x86_64")]
type Baseline = fearless_simd::Sse2;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Baseline = fearless_simd::Fallback;

/// Proof that the processor has an instruction set.
#[derive(Clone, Copy)]
pub(crate) enum Token {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    Baseline(Baseline),
}

static AVAILABLE: LazyLock<Vec<(&str, Token)>> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    let found = {
        let level = fearless_simd::Level::new();
        [
            level.as_avx512().map(|simd| ("avx512", Token::Avx512(simd))),
            level.as_avx2().map(|simd| ("avx2", Token::Avx2(simd))),
            level.as_sse2().map(|simd| ("portable", Token::Baseline(simd))),
        ]
    };
    #[cfg(target_arch = "aarch64")]
    let found = [fearless_simd::Level::new().as_neon().map(|simd| ("neon", Token::Baseline(simd)))];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let found = [Some(("portable", Token::Baseline(Baseline::new())))];
    found.into_iter().flatten().collect()
});

static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// The back ends that this processor can run, widest first.
pub fn available() -> Vec<&'static str> {
    AVAILABLE.iter().map(|&(name, _)| name).collect()
}

/// The back end in use: the widest, unless [`choose`] picked another.
pub fn current() -> &'static str {
    AVAILABLE[CHOSEN.load(Ordering::Relaxed)].0
}

/// Makes the whole process use one of the [`available`] back ends.
pub fn choose(name: &str) -> Result<()> {
    let names = available();
    let index = names.iter().position(|&known| known == name).ok_or_else(|| {
        Error::Invalid(format!("backend must be one of {names:?} on this processor, not {name:?}"))
    })?;
    CHOSEN.store(index, Ordering::Relaxed);
    Ok(())
}

#[inline]
pub(crate) fn token() -> Token {
    AVAILABLE[CHOSEN.load(Ordering::Relaxed)].1
}

/// Makes the caller's stack start on a cache line. Otherwise each vector that a kernel spills straddles two.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn align_the_stack() {
    std::hint::black_box(&std::mem::MaybeUninit::<super::Line>::uninit().as_mut_ptr());
}

/// Compiles an expression once per back end, and runs the chosen one.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {{
        use $crate::lanes::backend::{Token, token};
        match token() {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || {
                    $crate::lanes::backend::align_the_stack();
                    $body
                },
            ),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || {
                    $crate::lanes::backend::align_the_stack();
                    $body
                },
            ),
            Token::Baseline($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
        }
    }};
}
pub(crate) use vectorised;
