#pragma once

#include <c10/util/Exception.h>

#include <support/Thrown.h>

// Expects `statement` to throw an Exception whose text holds every further argument.
#define EXPECT_ERROR(Exception, statement, ...)                                                    \
  EXPECT_TRUE(::sconce_test::mentions(::sconce_test::thrown<Exception>([&] { statement; }).what(), \
                                      {__VA_ARGS__}))
