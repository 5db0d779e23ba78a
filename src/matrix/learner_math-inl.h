// LearnerStep, written once for both back ends.
//
// Like lane_math-inl.h, this file is included inside a namespace, after learner_operations.h,
// base/random.h and these:
//   BUNA_LANE_FUNCTION, Lanes, sqrt_of, abs_of, if_positive
//   lanes_from(offset, f)   the lanes f(offset), f(offset + 1), ...
// A Place has an `offset` into rows, load(row) and store(lanes, row).

struct LearnerConstants : LearnerScalars {
  float coupled_l2, decay, count, direction_scale;
  bool skipped, trial;
};

BUNA_LANE_FUNCTION LearnerConstants learner_constants(const LearnerStep& op) {
  const LearnerScalars& s = *op.scalars;
  const float scale = op.gradient_scale ? *op.gradient_scale : 1;
  LearnerConstants k{s,
                     op.l2,
                     op.decay,
                     op.count ? *op.count + s.gain2 * (s.samples - *op.count) : 0,
                     op.mean_multiplier ? 1 / *op.mean_multiplier : 1,
                     scale == 0,
                     op.trial};
  k.gradient_scale *= scale;
  if (op.without_rate) k.rate = 1;
  if (op.before_step) k.time -= 1;
  return k;
}

struct LearnerRow {
  int index;
  const float *gradient, *mask;
  float *change, *value, *first, *second, *third, *multiplier;
  float elapsed;  // updates since the last visit
  float missed_decay;
};

template <typename T>
BUNA_LANE_FUNCTION T* row_or_null(BasicView<T> view, int row) {
  return view.empty() ? nullptr : view.row(row);
}

BUNA_LANE_FUNCTION LearnerRow learner_row(const LearnerStep& op, const LearnerConstants& k, int r) {
  const int row = op.rows ? op.rows[r] : r;
  float elapsed = op.times.empty() ? 1 : k.time - op.times(0, row);
  if (elapsed < 0) elapsed += LearnerScalars::kTimePeriod;
  const bool missed = op.rule == LearnerRule::kAdaDelta && elapsed > 1;
  return {row,
          op.gradient.row(r),
          row_or_null(op.mask, row),
          row_or_null(op.change, r),
          row_or_null(op.values, row),
          row_or_null(op.first, row),
          row_or_null(op.second, row),
          row_or_null(op.third, row),
          row_or_null(op.multipliers, row),
          elapsed,
          missed ? powf(k.beta2, elapsed - 1) : 1};
}

// All places of a row read its time and the count, so these are written once they have finished.
BUNA_LANE_FUNCTION void finish_learner_row(const LearnerStep& op, const LearnerConstants& k,
                                           int r) {
  if (!op.times.empty() && !k.skipped && !k.trial) op.times(0, op.rows ? op.rows[r] : r) = k.time;
}

BUNA_LANE_FUNCTION void finish_learner_step(const LearnerStep& op, const LearnerConstants& k) {
  if (op.count && !k.skipped && !k.trial) *op.count = k.count;
}

// These let a NaN in x through, to be noticed.
BUNA_LANE_FUNCTION Lanes at_most(Lanes x, Lanes limit) { return if_positive(x - limit, limit, x); }
BUNA_LANE_FUNCTION Lanes at_least(Lanes x, Lanes limit) { return if_positive(limit - x, limit, x); }
BUNA_LANE_FUNCTION Lanes clamped(Lanes x, Lanes limit) {
  return at_least(at_most(x, limit), 0.F - limit);
}
BUNA_LANE_FUNCTION Lanes flushed(Lanes x) { return if_positive(1e-30F - abs_of(x), 0.F, x); }

struct Moments {
  Lanes first, second, third, multiplier;
};

// Updates the moments and returns the change.
template <LearnerRule Rule>
BUNA_LANE_FUNCTION Lanes learner_change(const LearnerConstants& k, Lanes g, Lanes w, Moments& x) {
  Lanes &m = x.first, &v = x.second, &a = x.multiplier;
  if constexpr (Rule == LearnerRule::kSgd) {
    return k.rate * g;
  } else if constexpr (Rule == LearnerRule::kMomentum || Rule == LearnerRule::kNesterov) {
    const Lanes push = k.gain1 * k.rate * g;
    m = flushed(k.beta1 * m + push);
    return Rule == LearnerRule::kMomentum ? m : k.beta1 * m + push;
  } else if constexpr (Rule == LearnerRule::kAdaGrad) {
    v = v + g * g;
    a = 1.F / (sqrt_of(v + k.root_epsilon) + k.epsilon);
    return k.rate * (a * g);
  } else if constexpr (Rule == LearnerRule::kFsAdaGrad) {
    v = flushed(k.beta2 * v + k.gain2 * g * g);
    m = flushed(k.beta1 * m +
                k.gain1 * g * if_positive(v, at_most(sqrt_of(k.count / v), 10.F), 1.F));
    return k.rate * m;
  } else if constexpr (Rule == LearnerRule::kRmsProp) {
    // A step size of 0 marks an element's first update.
    v = flushed(k.beta2 * if_positive(x.third, v, g * g) + k.gain2 * g * g);
    const Lanes size = if_positive(x.third, x.third, kFirstRmsPropStep);
    x.third = if_positive(m * g, at_most(size * k.step_growth, k.largest_step),
                          at_least(size * k.step_shrinkage, k.least_step));
    m = if_positive(g, 1.F, if_positive(0.F - g, -1.F, 0.F));
    a = x.third / sqrt_of(v + k.root_epsilon);
    return k.rate * (a * g);
  } else if constexpr (Rule == LearnerRule::kAdaDelta) {
    v = flushed(k.beta2 * v + k.gain2 * g * g);
    a = sqrt_of((m + k.root_epsilon) / (v + k.root_epsilon));
    const Lanes step = a * g;
    m = flushed(k.beta2 * m + k.gain2 * step * step);
    return k.rate * step;
  } else if constexpr (Rule == LearnerRule::kAdam) {
    m = flushed(k.beta1 * m + k.gain1 * g);
    v = flushed(k.beta2 * v + k.gain2 * g * g);
    return k.rate * (m * k.correction1 / (sqrt_of(v * k.correction2) + k.epsilon) - k.decay * w);
  } else if constexpr (Rule == LearnerRule::kAdamax) {
    m = flushed(k.beta1 * m + k.gain1 * g);
    v = flushed(at_least(abs_of(g), k.beta2 * v));
    return k.rate * (m * k.correction1 / (v + k.epsilon));
  } else {
    static_assert(Rule == LearnerRule::kMuon);
    m = flushed(k.muon_momentum * m + g);
    return g + k.muon_momentum * m;
  }
}

BUNA_LANE_FUNCTION float gaussian_of(uint64_t bits) {
  const float radius = sqrtf(-2 * logf(static_cast<float>((bits >> 40) + 1) * 0x1p-24F));
  return radius * cosf(static_cast<float>(bits & 0xffffff) * (6.2831853F * 0x1p-24F));
}

template <LearnerRule Rule, typename Place>
BUNA_LANE_FUNCTION void learner_place(const LearnerConstants& k, const LearnerRow& row, Place at) {
  const auto load_or = [&](const float* from, float otherwise) {
    return from ? at.load(from) : Lanes(otherwise);
  };
  const auto deliver = [&](Lanes change, Lanes w) {
    row.change ? at.store(change, row.change) : at.store(w + change, row.value);
  };
  if (k.skipped) {
    if (row.change) at.store(0.F, row.change);
    return;
  }
  const Lanes w = load_or(row.value, 0);
  if constexpr (Rule == LearnerRule::kDescend) {
    deliver(k.rate * (k.direction_scale * at.load(row.gradient) - k.decay * w), w);
  } else if constexpr (Rule == LearnerRule::kMask) {
    at.store(at.load(row.gradient) * at.load(row.mask), row.change);
  } else if constexpr (Rule == LearnerRule::kNoise) {
    const uint64_t seed = static_cast<uint64_t>(k.seed_high) << 24 | static_cast<int>(k.seed_low);
    const uint64_t key = mix(seed, row.index);
    const Lanes draws = lanes_from(at.offset, [key](int c) { return gaussian_of(mix(key, c)); });
    at.store(w + k.noise * load_or(row.mask, 1) * draws, row.value);
  } else if constexpr (Rule == LearnerRule::kShrink) {
    const Lanes owed = row.elapsed * load_or(row.multiplier, 1);
    at.store(flushed((w - clamped(w, owed * k.l1)) / (1.F + owed * k.l2)), row.value);
  } else {
    Moments x{load_or(row.first, 0), load_or(row.second, 0), load_or(row.third, 0), 1.F};
    if constexpr (Rule == LearnerRule::kAdaDelta) {
      x.first = x.first * row.missed_decay;
      x.second = x.second * row.missed_decay;
    }
    const Lanes g = clamped(at.load(row.gradient) * k.gradient_scale, k.clip) - k.coupled_l2 * w;
    deliver(learner_change<Rule>(k, g, w, x), w);
    if (row.multiplier) at.store(x.multiplier, row.multiplier);
    if (k.trial) return;
    if (row.first) at.store(x.first, row.first);
    if (row.second) at.store(x.second, row.second);
    if (row.third) at.store(x.third, row.third);
  }
}
