#include "lat/archive_rescoring.h"

#include <cmath>
#include <future>

#include "base/progress.h"
#include "cudamatrix/cuda_build.h"
#include "io/options.h"
#include "lat/formats/kaldi_lattice.h"
#include "lat/in_order.h"
#include "lat/rescorer.h"

namespace buna {
namespace {

using Group = std::vector<Utterance>;
using Rescore = std::function<std::vector<Rescored>(Rescorer, NetworkModel&, const Group&)>;

RescoringCounts rescore_archive(const ArchiveRescoring& job, const ScoringModel& model,
                                const OldLm* old_lm, const CostScales& scales,
                                const Rescore& rescore) {
  ThreadPool pool(job.scoring.device.num_threads);
  std::vector<std::optional<NetworkModel>> networks(pool.size());
  TableReader<Lattice> input(job.rspecifier, read_lattice);
  TableWriter output(job.wspecifier);
  RescoringCounts counts;
  MismatchEvidence evidence;
  LateFailure failure;
  Progress bar("Rescoring");
  process_in_order(
      pool,
      [&] {
        failure.rethrow();
        Group group;
        const auto read_one = [&] {
          auto* entry = input.next();
          if (!entry) return false;
          group.push_back({entry->key, std::move(entry->value)});
          group.back().share_read = entry->share_read;
          return true;
        };
        const auto read_more = [&] { return input.ready() && read_one(); };
        if (!read_one()) return std::optional<Group>();
        while (!is_full_group(group) && failure.attempt(read_more)) {
        }
        return std::optional(std::move(group));
      },
      [&](Group group, int thread) {
        if (!networks[thread]) networks[thread].emplace(model, job.order);
        NetworkModel& network = *networks[thread];
        std::vector<Rescored> results = rescore({old_lm, nullptr, network}, network, group);
        for (size_t i = 0; i < group.size(); ++i) {
          Rescored& result = results[i];
          result.before = {};
          fold_costs(scales, &result.after);
          if (result.outcome != Rescored::Outcome::kKept)
            group[i].lattice = std::move(result.after);
        }
        return std::pair(std::move(group), std::move(results));
      },
      [&](const std::pair<Group, std::vector<Rescored>>& done) {
        const auto& [group, results] = done;
        for (size_t i = 0; i < group.size(); ++i) {
          const Rescored::Outcome outcome = results[i].outcome;
          ++(outcome == Rescored::Outcome::kRescored ? counts.succeeded : counts.failed);
          counts.unrescored += outcome == Rescored::Outcome::kKept;
          evidence += results[i].evidence;
          write_lattice(output, group[i].key, group[i].lattice);
        }
        bar.update(group.back().share_read,
                   fmt::format("{} lattices", counts.succeeded + counts.failed));
      });
  output.close();
  evidence.warn();
  return counts;
}

}  // namespace

void ArchiveRescoring::add_to(Options& options) {
  scoring.device.add_to(options);
  options.add("bos-symbol", &model.bos, "The id of <s> (required)");
  options.add("eos-symbol", &model.eos, "The id of </s> (required)");
  options.add("lm-scale", &lm_scale, "The weight of the RNNLM's costs");
  options.add("max-ngram-order", &order,
              "Histories that end in the same N-1 words share a network state; 0 for never");
  options.add("normalize-probs", &scoring.normalize,
              "Normalize the RNNLM's scores over the vocabulary, which is exact and slow");
  for (const char* name :
       {"brk-symbol", "debug-computation", "computation.debug", "optimization."}) {
    options.ignore(name);
  }
}

void ArchiveRescoring::finish(const Options& options, const std::vector<std::string>& args) {
  if (!options.given("bos-symbol") || !options.given("eos-symbol")) {
    fail("--bos-symbol and --eos-symbol are required; see the model's special_symbol_opts.txt");
  }
  if (!std::isfinite(lm_scale)) fail("--lm-scale must be a finite number");
  ignore_gpu_without_cuda(&scoring.device);
  const auto last = args.end() - 4;
  model.word_embedding = last[0];
  model.network = last[1];
  rspecifier = last[2];
  wspecifier = last[3];
}

RescoringCounts add_rnnlm_to_archive(const ArchiveRescoring& job, const SearchLimits& limits) {
  const ScoringModel model(job.model, job.scoring);
  CostScales scales;
  scales.forward_lm = job.lm_scale;
  return rescore_archive(
      job, model, nullptr, scales,
      [&](Rescorer rescorer, NetworkModel& network, const Group& group) {
        std::vector<Rescored> results;
        for (const Utterance& one : group)
          results.push_back(rescorer.add_rnnlm_costs(one, network, job.lm_scale, limits));
        return results;
      });
}

RescoringCounts interpolate_rnnlm_in_archive(const ArchiveRescoring& job,
                                             const PrunedRescoring& pruned) {
  auto loading = std::async(std::launch::async, [&] {
    Input input(extended_name(pruned.old_lm));
    return pruned.use_const_arpa ? read_const_arpa(input)
                                 : read_grammar_fst(input, {job.model.bos, job.model.eos});
  });
  const ScoringModel model(job.model, job.scoring);
  const std::unique_ptr<OldLm> old_lm = loading.get();
  const RescoringWeights weights{job.lm_scale, pruned.acoustic_scale};
  return rescore_archive(job, model, old_lm.get(), weights.scales(),
                         [&](Rescorer rescorer, NetworkModel& /*network*/, const Group& group) {
                           std::vector<Rescored> results;
                           for (const Utterance& one : group)
                             results.push_back(rescorer.prepare(one, weights, pruned.limits));
                           rescorer.search(group, weights, pruned.limits, /*continues=*/false,
                                           results);
                           return results;
                         });
}

}  // namespace buna
