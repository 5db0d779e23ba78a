/* Prints the score of a sentence, as rnnlm-score does, and the likeliest word after it.
 *
 *   cc score.c $(pkg-config --cflags --libs buna) -o score
 *   ./score exp/model 'in the beginning'
 */
#include <buna.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(buna_status status) {
  if (status == BUNA_OK) return;
  fprintf(stderr, "score: %s\n", buna_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "Usage: score MODEL SENTENCE\n");
    return 1;
  }
  buna_model* model;
  check(buna_model_open(argv[1], NULL, &model));

  const char* sentence = argv[2];
  double total;
  check(buna_score_sentences(model, &sentence, 1, &total));
  printf("%.4f\n", total);

  buna_state *state, *next;
  check(buna_state_start(model, BUNA_SENTENCE_START, &state));
  for (const char* word = strtok(argv[2], " "); word; word = strtok(NULL, " ")) {
    check(buna_score_words(model, &state, &word, 1, NULL, &next));
    buna_state_free(state);
    state = next;
  }

  int64_t size;
  check(buna_model_property(model, BUNA_VOCABULARY_SIZE, &size));
  float* scores = malloc(size * sizeof(float));
  check(buna_score_all(model, &state, 1, scores));
  int32_t best = 1;
  for (int32_t id = 1; id < size; ++id) {
    if (scores[id] > scores[best]) best = id;
  }
  const char* text;
  size_t length;
  check(buna_model_token(model, best, &text, &length));
  printf("%.*s %.4f\n", (int)length, text, scores[best]);

  free(scores);
  buna_state_free(state);
  buna_model_free(model);
  return 0;
}
