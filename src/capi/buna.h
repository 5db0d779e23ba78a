/* Buna's C interface: score text with a recurrent language model, and rescore n-best lists and
 * lattices.
 *
 * Versions   What is here stays as it is. Later versions only add functions, options and values of
 *            the enumerations, and raise BUNA_API_VERSION. Their _LIMITs only make room.
 * Errors     A function that can fail returns a buna_status. On failure it hands out no object,
 *            its other results mean nothing, and all objects remain usable.
 * Threads    Any thread may use any object at any time, except while it is being freed.
 * Memory     Each object has a function that frees it, which accepts NULL. Any order will do.
 * Text       UTF-8 with a final NUL. ASCII white space separates words.
 * Scores     Natural logarithms of probabilities.
 * Options    A list of "--name=value" that ends in NULL, or just NULL.
 */
#ifndef BUNA_H
#define BUNA_H

#include <stddef.h>
#include <stdint.h>

#define BUNA_API_VERSION 2

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

typedef enum buna_status {
  BUNA_OK = 0,
  BUNA_ERROR_INPUT = 1,  /* a bad file, option or argument */
  BUNA_ERROR_MEMORY = 2, /* out of memory */
  BUNA_ERROR_OTHER = 3,  /* a failure of the system, or a fault in Buna */
  BUNA_STATUS_LIMIT = 0x7fffffff
} buna_status;

/* The message of this thread's last failure. It is valid until its next one. */
const char* buna_last_error(void);
/* The release, such as "0.1.0". */
const char* buna_version(void);
/* The BUNA_API_VERSION of the library in use. */
int buna_api_version(void);

/* Models */

typedef struct buna_model buna_model;

/* `path` is a directory from rnnlm-fit, a finished Kaldi RNNLM directory, a Hugging Face folder or
 * a packed file. The options are rnnlm-score's: --normalize-probs, --prompt, --num-threads,
 * --use-gpu and --precision.
 *
 * A pretrained model, from Hugging Face, takes text as it is typed. Its words have a space before
 * them unless they begin a sentence, and "</s>" has no id and scores 0. */
buna_status buna_model_open(const char* path, const char* const* options, buna_model** model);
void buna_model_free(buna_model* model);

typedef enum buna_property {
  BUNA_VOCABULARY_SIZE = 0, /* ids run from 1 to one less than this */
  BUNA_END_ID = 1,          /* of "</s>", or of a pretrained model's end of text */
  BUNA_UNKNOWN_ID = 2,      /* -1 if there is none */
  BUNA_IS_REVERSED = 3,     /* 1 if states must be given a sentence from its last word */
  BUNA_PROPERTY_LIMIT = 0x7fffffff
} buna_property;

buna_status buna_model_property(const buna_model* model, buna_property property, int64_t* value);

/* The word or subword with this id, which is valid as long as the model. Unlike other text, it
 * has a length and no final NUL. */
buna_status buna_model_token(const buna_model* model, int32_t id, const char** text,
                             size_t* length);

/* A word is one id, or several in a subword model. Sets `count` to their number, and writes the
 * first `capacity` of them, in the order in which the model reads them. */
buna_status buna_model_spell(const buna_model* model, const char* word, int32_t* ids,
                             size_t capacity, size_t* count);

/* Sentences */

/* scores[i] is what rnnlm-score prints for the line sentences[i]. Large batches are far faster than
 * single sentences, and use the model's threads. */
buna_status buna_score_sentences(const buna_model* model, const char* const* sentences,
                                 size_t count, double* scores);

/* N-best lists; since version 2 */

typedef struct buna_hypothesis {
  const char* text; /* as the recogniser wrote it, with any case and punctuation */
  double score;     /* the recogniser's: higher is better, on any scale */
} buna_hypothesis;

typedef struct buna_list {
  const buna_hypothesis* hypotheses;
  size_t count; /* 1 or more */
} buna_list;

/* choices[i] is the index of the hypothesis that rnnlm-rescore takes from lists[i]. `totals` and
 * `confidences` get a value for each hypothesis, list after list; either may be NULL. The options
 * are the program's for weights and further models, --config, --scores and --normalize-probs.
 * Default weights come from the lists, so give many at once. It uses the model's threads. */
buna_status buna_rescore_lists(const buna_model* model, const buna_list* lists, size_t count,
                               const char* const* options, size_t* choices, double* totals,
                               double* confidences);

/* States
 *
 * A state is a history of words. It never changes, and takes a few kilobytes however long the
 * history is; a pretrained model's takes some tens for each token, which it shares with the states
 * that follow it. The network runs when a state is first scored from, so states that a search drops
 * before that cost next to nothing. These calls compute on the caller's thread, and are faster the
 * more states they are given at once. */

typedef struct buna_state buna_state;

typedef enum buna_context {
  BUNA_SENTENCE_START = 0,
  BUNA_NO_CONTEXT = 1, /* somewhere in a sentence, after words that are not known */
  BUNA_CONTEXT_LIMIT = 0x7fffffff
} buna_context;

buna_status buna_state_start(const buna_model* model, buna_context context, buna_state** state);
/* The copy shares its original's memory and work. */
buna_status buna_state_copy(const buna_state* state, buna_state** copy);
void buna_state_free(buna_state* state);
/* A hash of the history's ids, for merging equal hypotheses. */
uint64_t buna_state_hash(const buna_state* state);

/* scores[i] is the score of words[i] after states[i], and next[i] is a new state that has that word
 * too. The word "</s>" ends the sentence. Either `scores` or `next` may be NULL. */
buna_status buna_score_words(const buna_model* model, buna_state* const* states,
                             const char* const* words, size_t count, float* scores,
                             buna_state** next);
/* The same for one id each. */
buna_status buna_score_ids(const buna_model* model, buna_state* const* states, const int32_t* ids,
                           size_t count, float* scores, buna_state** next);
/* Fills a row of BUNA_VOCABULARY_SIZE scores for each state, by id; that of id 0 is minus infinity.
 * They are exact whatever --normalize-probs says. */
buna_status buna_score_all(const buna_model* model, buna_state* const* states, size_t count,
                           float* scores);

/* Lattices */

typedef struct buna_rescorer buna_rescorer;
typedef struct buna_lattice buna_lattice;

/* The target of an arc that holds its source's final costs. Such an arc has no word, and a state
 * has at most one. */
#define BUNA_FINAL (-1)

/* States are numbered from 0, which is the start. Costs are negated natural logs, unscaled. */
typedef struct buna_arc {
  int32_t from, to;
  const char* word; /* NULL for none */
  float graph_cost, acoustic_cost;
} buna_arc;

/* The options are rnnlm-rescore's, without those for its input, output and reference. With no
 * --old-lm, the graph costs are taken to be the old language model's alone. */
buna_status buna_rescorer_open(const char* path, const char* const* options,
                               buna_rescorer** rescorer);
void buna_rescorer_free(buna_rescorer* rescorer);

/* Makes a pruned lattice with new graph costs, on the caller's thread. It is an error if the arcs
 * have a cycle, no complete path, or a word that the old language model lacks. */
buna_status buna_rescore(const buna_rescorer* rescorer, const buna_arc* arcs, size_t count,
                         buna_lattice** lattice);
void buna_lattice_free(buna_lattice* lattice);

/* These results are valid as long as the lattice. Its arcs are in the order of their sources, and
 * lead to higher states. */
const buna_arc* buna_lattice_arcs(const buna_lattice* lattice, size_t* count);
/* For each arc, the index of the arc given to buna_rescore() that it stands for: the way back to
 * times and alignments. */
const int32_t* buna_lattice_origins(const buna_lattice* lattice);
/* The indices of the best path's arcs, the final one included. */
const int32_t* buna_lattice_best_path(const buna_lattice* lattice, size_t* count);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif /* BUNA_H */
