#pragma once

#include <c10/util/ScopeGuard.h>
