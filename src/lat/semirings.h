// Kaldi's two lattice semirings, as OpenFst weights. OpenFst fixes the names, and its headers are
// slow to compile, so only fst_operations.cc includes this.
#pragma once

#include <fst/weight.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <tuple>
#include <vector>

#include "base/random.h"

// NOLINTBEGIN(readability-identifier-naming)
namespace buna {

// What OpenFst asks of every weight, given W's Zero(), One() and operator==.
template <typename W>
struct PathWeight {
  using ReverseWeight = W;

  static constexpr uint64_t Properties() {
    return fst::kLeftSemiring | fst::kRightSemiring | fst::kPath | fst::kIdempotent;
  }
  static const W& NoWeight() { return W::Zero(); }
  bool Member() const { return true; }
  // Lattices are read and written without OpenFst, which trusts the sizes in a file.
  std::istream& Read(std::istream& in) { return in.setstate(std::ios::failbit), in; }
  std::ostream& Write(std::ostream& out) const { return out.setstate(std::ios::failbit), out; }

  friend bool operator!=(const W& a, const W& b) { return !(a == b); }
  friend bool ApproxEqual(const W& a, const W& b, float /*delta*/ = 0) { return a == b; }
  friend std::ostream& operator<<(std::ostream& out, const W& /*weight*/) {
    return out << W::Type();
  }
};

// Times adds each cost. Plus keeps the smaller sum, then the smaller graph cost.
struct LatticeWeight : PathWeight<LatticeWeight> {
  double graph = 0, acoustic = 0;

  static const LatticeWeight& Zero() {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    static const LatticeWeight zero{{}, kInfinity, kInfinity};
    return zero;
  }
  static LatticeWeight One() { return {}; }
  static const std::string& Type() {
    static const std::string type = "lattice8";
    return type;
  }
  LatticeWeight Quantize(float delta) const {
    return {{}, std::round(graph / delta) * delta, std::round(acoustic / delta) * delta};
  }
  LatticeWeight Reverse() const { return *this; }
  size_t Hash() const { return mix(std::hash<double>()(graph), std::hash<double>()(acoustic)); }
  std::tuple<double, double> rank() const { return {graph + acoustic, graph}; }
};

inline bool operator==(const LatticeWeight& a, const LatticeWeight& b) {
  return a.graph == b.graph && a.acoustic == b.acoustic;
}
inline LatticeWeight Plus(const LatticeWeight& a, const LatticeWeight& b) {
  return b.rank() < a.rank() ? b : a;
}
inline LatticeWeight Times(const LatticeWeight& a, const LatticeWeight& b) {
  return {{}, a.graph + b.graph, a.acoustic + b.acoustic};
}
inline LatticeWeight Divide(const LatticeWeight& a, const LatticeWeight& b) {
  return {{}, a.graph - b.graph, a.acoustic - b.acoustic};
}

// Times also joins the frames. Ties in Plus go to the shorter frames, then to the greater.
struct CompactLatticeWeight : PathWeight<CompactLatticeWeight> {
  LatticeWeight costs;
  std::vector<int32_t> frames;

  static const CompactLatticeWeight& Zero() {
    static const CompactLatticeWeight zero{{}, LatticeWeight::Zero(), {}};
    return zero;
  }
  static CompactLatticeWeight One() { return {}; }
  static const std::string& Type() {
    static const std::string type = "compactlattice84";
    return type;
  }
  CompactLatticeWeight Quantize(float delta) const { return {{}, costs.Quantize(delta), frames}; }
  CompactLatticeWeight Reverse() const { return {{}, costs, {frames.rbegin(), frames.rend()}}; }
  size_t Hash() const { return mix(costs.Hash(), frames.size()); }
};

inline bool operator==(const CompactLatticeWeight& a, const CompactLatticeWeight& b) {
  return a.costs == b.costs && a.frames == b.frames;
}
inline CompactLatticeWeight Plus(const CompactLatticeWeight& a, const CompactLatticeWeight& b) {
  if (a.costs.rank() != b.costs.rank()) return b.costs.rank() < a.costs.rank() ? b : a;
  if (a.frames.size() != b.frames.size()) return b.frames.size() < a.frames.size() ? b : a;
  return b.frames > a.frames ? b : a;
}
inline CompactLatticeWeight Times(CompactLatticeWeight a, const CompactLatticeWeight& b) {
  a.costs = Times(a.costs, b.costs);
  if (a.costs == LatticeWeight::Zero()) return CompactLatticeWeight::Zero();
  a.frames.insert(a.frames.end(), b.frames.begin(), b.frames.end());
  return a;
}
// From the left: the frames of `b` must begin those of `a`.
inline CompactLatticeWeight Divide(const CompactLatticeWeight& a, const CompactLatticeWeight& b,
                                   fst::DivideType /*left*/) {
  return {{}, Divide(a.costs, b.costs), {a.frames.begin() + b.frames.size(), a.frames.end()}};
}

// What determinization can emit for two paths: the better costs, and the frames that both begin
// with.
struct CommonPrefix {
  CompactLatticeWeight operator()(CompactLatticeWeight a, const CompactLatticeWeight& b) const {
    if (a == CompactLatticeWeight::Zero()) return b;
    a.costs = Plus(a.costs, b.costs);
    const auto ends =
        std::mismatch(a.frames.begin(), a.frames.end(), b.frames.begin(), b.frames.end());
    a.frames.erase(ends.first, a.frames.end());
    return a;
  }
};

}  // namespace buna
// NOLINTEND(readability-identifier-naming)
