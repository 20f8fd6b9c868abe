//! Random streams: one SFC64 generator (Doty-Humphrey; also in NumPy) in each 64-bit lane.

use fearless_simd::{f32x16, f64x8, prelude::*, u64x4, u64x8};

use super::math::minus_ln;
use super::real::{Float, Real};
use super::{LANES, vectorised};

/// Names a random stream. Streams for parts of a run come from [`Seed::child`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seed(pub u64);

impl Seed {
    /// An unrelated seed for each index. Hashing, unlike `seed + index`, keeps runs apart.
    pub fn child(self, index: u64) -> Self {
        Self(scramble(scramble(self.0) ^ index))
    }
}

/// The SplitMix64 hash.
fn scramble(value: u64) -> u64 {
    let mut z = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Eight generators at rest in memory.
#[derive(Clone)]
pub struct Stream([[u64; 8]; 4]);

/// Generators at work in registers.
pub struct Generator<V>([V; 4]);

impl Stream {
    pub fn new(seed: Seed) -> Self {
        Self(std::array::from_fn(|word| std::array::from_fn(|lane| seed.child((8 * word + lane) as u64).0)))
    }

    /// Lends as many generators as `V` has lanes to a kernel, from lane `first` on.
    #[inline(always)]
    pub fn lend<S: Simd, V: SimdInt<S, Element = u64>, T>(
        &mut self,
        simd: S,
        first: usize,
        kernel: impl FnOnce(&mut Generator<V>) -> T,
    ) -> T {
        let mut generator = Generator(super::each(
            #[inline(always)]
            |word| V::from_slice(simd, &self.0[word][first..][..V::LEN]),
        ));
        let result = kernel(&mut generator);
        for word in 0..4 {
            generator.0[word].store_slice(&mut self.0[word][first..][..V::LEN]);
        }
        result
    }
}

impl<V> Generator<V> {
    #[inline(always)]
    pub fn bits<S: Simd>(&mut self) -> V
    where
        V: SimdInt<S, Element = u64>,
    {
        let [a, b, c, counter] = self.0;
        let output = a + b + counter;
        self.0 = [b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + output, counter + 1];
        output
    }
}

/// The generators that feed a vector of reals.
pub type Wide<S> = Generator<u64x8<S>>;

/// Independent random numbers in every lane of `R`.
pub trait Noise<R> {
    /// Uniform on the open interval (0, 1), and symmetric about a half.
    fn uniform(&mut self) -> R;
    /// Distributed as `-ln(uniform)`. An energy `E` stays below `T` times it with chance `e^(-E/T)`.
    fn exponential(&mut self) -> R;
}

impl<S: Simd> Noise<f64x8<S>> for Wide<S> {
    #[inline(always)]
    fn uniform(&mut self) -> f64x8<S> {
        f64x8::from_bits((self.bits() >> 12) | 1f64.to_bits()) - (1.0 - f64::EPSILON / 2.0)
    }

    #[inline(always)]
    fn exponential(&mut self) -> f64x8<S> {
        minus_ln::<f64x8<S>>(self.uniform())
    }
}

/// Two independent standard normal numbers in every lane, by the Box–Muller transform.
#[inline(always)]
pub fn normal_pair<R: Real>(noise: &mut impl Noise<R>) -> [R; 2] {
    let energy = noise.exponential();
    let radius = (energy + energy).sqrt();
    let [cos, sin] = super::math::cos_sin(noise.uniform());
    [radius * cos, radius * sin]
}

/// Numbers that a buffer holds.
const BUFFER: usize = 512;

/// It starts on a cache line, so that no vector straddles two.
#[repr(align(64))]
struct Values<T>([T; BUFFER]);

struct Buffer<T> {
    values: Box<Values<T>>,
    left: usize,
}

impl<T: Copy + Default> Buffer<T> {
    fn new() -> Self {
        Self { values: Box::new(Values([T::default(); BUFFER])), left: 0 }
    }

    #[inline(always)]
    fn take(&mut self, count: usize, refill: impl FnOnce(&mut [T; BUFFER])) -> &[T] {
        // One comparison both finds the buffer empty and proves the slice to be in bounds.
        let mut first = self.left.wrapping_sub(count);
        if first > BUFFER - count {
            refill(&mut self.values.0);
            first = BUFFER - count;
        }
        self.left = first;
        &self.values.0[first..first + count]
    }
}

/// Random numbers served from buffers. Making them in loops of their own keeps the generator's long
/// chains of dependent instructions out of the kernels.
pub struct Rng {
    streams: Streams,
    words: Buffer<u64>,
    uniforms: Buffer<f32>,
    exponentials: Buffer<f32>,
}

impl Rng {
    pub fn new(seed: Seed) -> Self {
        Self {
            streams: Streams::new(seed),
            words: Buffer::new(),
            uniforms: Buffer::new(),
            exponentials: Buffer::new(),
        }
    }

    #[inline(always)]
    pub fn word(&mut self) -> u64 {
        self.words.take(1, |words| self.streams.fill_words(words))[0]
    }

    /// A fair coin in each of 256 lanes.
    #[inline(always)]
    pub fn bits<S: Simd>(&mut self, simd: S) -> u64x4<S> {
        u64x4::from_slice(simd, self.words.take(4, |words| self.streams.fill_words(words)))
    }

    /// A whole number below `bound`.
    #[inline(always)]
    pub fn below(&mut self, bound: usize) -> usize {
        scaled(self.word(), bound)
    }

    /// So many whole numbers below `bound`.
    #[inline(always)]
    pub fn all_below<const COUNT: usize>(&mut self, bound: usize) -> [usize; COUNT] {
        let words = self.words.take(COUNT, |words| self.streams.fill_words(words));
        super::each(
            #[inline(always)]
            |index| scaled(words[index], bound),
        )
    }

    /// `count` numbers as from [`Noise::uniform`].
    #[inline(always)]
    pub fn uniforms(&mut self, count: usize) -> &[f32] {
        self.uniforms.take(count, |values| self.streams.fill_uniforms(values))
    }

    /// `count` numbers as from [`Noise::exponential`].
    #[inline(always)]
    pub fn exponentials(&mut self, count: usize) -> &[f32] {
        self.exponentials.take(count, |values| self.streams.fill_exponentials(values))
    }

    /// All the uniform, or else exponential, numbers at hand: at least `least` of them.
    #[inline(always)]
    pub fn borrow_all(&mut self, uniform: bool, least: usize) -> &[f32] {
        let left = if uniform { self.uniforms.left } else { self.exponentials.left };
        let count = if left < least { BUFFER } else { left };
        if uniform { self.uniforms(count) } else { self.exponentials(count) }
    }

    /// Takes back the first `unused` numbers of the last [`Rng::borrow_all`].
    #[inline(always)]
    pub fn give_back(&mut self, uniform: bool, unused: usize) {
        (if uniform { &mut self.uniforms } else { &mut self.exponentials }).left = unused;
    }
}

/// A random word as a whole number below `bound`.
#[inline(always)]
fn scaled(word: u64, bound: usize) -> usize {
    ((u128::from(word) * bound as u128) >> 64) as usize
}

/// Two streams that are used in turn, since one would wait for its own last step.
#[derive(Clone)]
pub struct Streams([Stream; 2]);

impl Streams {
    pub fn new(seed: Seed) -> Self {
        Self([0, 1].map(|index| Stream::new(seed.child(index))))
    }

    /// Lends one native vector of each stream to a kernel, from lane `first` on. Whole streams would
    /// fill all registers of AVX2.
    #[inline(always)]
    pub fn lend<S: Simd, T>(
        &mut self,
        simd: S,
        first: usize,
        kernel: impl FnOnce([&mut Generator<S::u64s>; 2]) -> T,
    ) -> T {
        let [one, other] = &mut self.0;
        one.lend(
            simd,
            first,
            #[inline(always)]
            |one| {
                other.lend(
                    simd,
                    first,
                    #[inline(always)]
                    |other| kernel([one, other]),
                )
            },
        )
    }

    /// Fills the values with what `convert` makes of random bits.
    #[inline(always)]
    fn fill<S: Simd, T: bytemuck::Pod>(
        &mut self,
        simd: S,
        values: &mut [T; BUFFER],
        convert: impl Fn(S::u64s) -> S::u64s,
    ) {
        let (rows, width) = (bytemuck::cast_slice_mut::<_, [[u64; 8]; 2]>(values), S::u64s::LEN);
        for first in (0..8).step_by(width) {
            self.lend(
                simd,
                first,
                #[inline(always)]
                |[one, other]| {
                    for [ones, others] in rows.iter_mut() {
                        convert(one.bits()).store_slice(&mut ones[first..][..width]);
                        convert(other.bits()).store_slice(&mut others[first..][..width]);
                    }
                },
            );
        }
    }

    #[cold]
    fn fill_words(&mut self, words: &mut [u64; BUFFER]) {
        vectorised!(simd => self.fill(simd, words, #[inline(always)] |bits| bits));
    }

    #[cold]
    fn fill_uniforms(&mut self, values: &mut [f32; BUFFER]) {
        vectorised!(simd => self.fill(simd, values, #[inline(always)] |bits| uniforms(simd, bits)));
    }

    #[cold]
    fn fill_exponentials(&mut self, values: &mut [f32; BUFFER]) {
        vectorised!(simd => {
            self.fill(simd, values, #[inline(always)] |bits| fine_uniforms(simd, bits));
            // In one loop with the generator, the logarithm is too long a chain for the processor to overlap.
            for chunk in values.as_chunks_mut::<LANES>().0 {
                *chunk = minus_ln(f32x16::load_array_ref(simd, chunk)).to_array();
            }
        });
    }
}

/// The bits of two singles in each lane, as from [`Noise::uniform`].
#[inline(always)]
fn uniforms<S: Simd>(_: S, bits: S::u64s) -> S::u64s {
    let one_to_two: S::f32s = ((bits.bitcast::<S::u32s>() >> 9) | 1f32.to_bits()).bitcast();
    (one_to_two - (1.0 - f32::EPSILON / 2.0)).bitcast()
}

/// The same from 31 bits, not 23, so that chances down to 2⁻³¹ are resolved.
#[inline(always)]
fn fine_uniforms<S: Simd>(_: S, bits: S::u64s) -> S::u64s {
    const STEP: f32 = 1.0 / (1u64 << 31) as f32;
    let whole: S::f32s = (bits.bitcast::<S::u32s>() >> 1).bitcast::<S::i32s>().to_float();
    (whole * STEP + STEP * 0.5).bitcast()
}

/// Random numbers that fill every lane of values like `like`.
pub struct Lanewise<'a, R> {
    like: R,
    pub rng: &'a mut Rng,
    uniform: Option<R>,
    exponential: Option<R>,
}

impl<'a, R: Float> Lanewise<'a, R> {
    #[inline(always)]
    pub fn new(like: R, rng: &'a mut Rng) -> Self {
        Self { like, rng, uniform: None, exponential: None }
    }

    /// Draws the next number of each kind now. A refill in the middle of a kernel makes it spill its vectors.
    #[inline(always)]
    pub fn draw_ahead(&mut self) {
        let Rng { streams, uniforms, exponentials, .. } = self.rng;
        let uniform = uniforms.take(R::LANES, |values| streams.fill_uniforms(values));
        let exponential = exponentials.take(R::LANES, |values| streams.fill_exponentials(values));
        (self.uniform, self.exponential) = (Some(self.like.read(uniform)), Some(self.like.read(exponential)));
    }
}

impl<R: Float> Noise<R> for Lanewise<'_, R> {
    #[inline(always)]
    fn uniform(&mut self) -> R {
        match self.uniform.take() {
            Some(drawn) => drawn,
            None => self.like.read(self.rng.uniforms(R::LANES)),
        }
    }

    #[inline(always)]
    fn exponential(&mut self) -> R {
        match self.exponential.take() {
            Some(drawn) => drawn,
            None => self.like.read(self.rng.exponentials(R::LANES)),
        }
    }
}

impl Noise<f32> for Rng {
    #[inline(always)]
    fn uniform(&mut self) -> f32 {
        self.uniforms(1)[0]
    }

    #[inline(always)]
    fn exponential(&mut self) -> f32 {
        self.exponentials(1)[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generator_matches_numpy() {
        let mut stream = Stream([[1; 8], [2; 8], [3; 8], [4; 8]]);
        let thousandth = vectorised!(simd => stream.lend(simd, 0, |generator: &mut Wide<_>| {
            (0..1000).map(|_| generator.bits()[7]).last()
        }));
        assert_eq!(thousandth, Some(17_788_714_317_683_762_265));
    }

    #[test]
    fn neighbouring_seeds_share_no_children() {
        let children: std::collections::HashSet<u64> =
            (0..100).flat_map(|seed| (0..100).map(move |index| Seed(seed).child(index).0)).collect();
        assert_eq!(children.len(), 100 * 100);
    }
}
