#pragma once

#include <gmock/gmock.h>

#include "base/error.h"

// Expects `statement` to throw buna::Error with `text` in its message.
#define EXPECT_REFUSED(statement, text) \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<buna::Error>(testing::HasSubstr(text)))
