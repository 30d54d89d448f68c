/* A member that sends each record on, and commits its offsets with them or after them. */
#pragma once

#include "source.h"

/* Until the next order. */
void pipeline_run(Source *source, const Order *order);
