#pragma once

#include <ATen/math/Activations.h>
#include <ATen/math/Arithmetic.h>
#include <ATen/math/Fits.h>
#include <ATen/math/Generators.h>
#include <ATen/math/Logic.h>
#include <ATen/math/Special.h>
#include <ATen/math/Unary.h>
