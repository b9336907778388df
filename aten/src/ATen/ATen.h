#pragma once

#include <ATen/Context.h>
#include <ATen/Dispatch.h>
#include <ATen/FromData.h>
#include <ATen/Functions.h>
#include <ATen/ScalarOps.h>
#include <ATen/TensorIndexing.h>
#include <ATen/TensorUtils.h>
#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/Logging.h>
#include <c10/util/accumulate.h>
#include <c10/util/irange.h>

// Code written for PyTorch counts on getting these from here.
#include <cmath>
#include <iostream>
