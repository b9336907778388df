#pragma once

#include <ATen/core/Library.h>
