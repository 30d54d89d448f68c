/* The orders that all instances carry out together, and that the last to finish answers. */
#pragma once

#include "source.h"

void take_part_in_pass(Source *source, Order *pass);
void take_part_in_rest(Source *source, Order *rest);
