// Matrices in Kaldi's file forms.
#pragma once

#include "io/file_name.h"
#include "io/kaldi/kaldi_reader.h"
#include "io/kaldi/kaldi_writer.h"
#include "matrix/matrix.h"

namespace buna {

// Text, single or double precision (FM, DM), or compressed (CM, CM2, CM3).
Matrix read_matrix(KaldiReader& reader);
Matrix read_matrix(const FileName& name);

// FM or text.
void write_matrix(KaldiWriter& writer, ConstView matrix);
void write_matrix(const FileName& name, ConstView matrix, bool binary = true);

}  // namespace buna
