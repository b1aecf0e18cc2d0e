#pragma once

// Carries every channel over stdin and stdout, until stdin ends or the nursery dies.
// The relay alone holds the stream and knows the channel numbers, so no machine can speak for another.
void relay_channels(int nursery);
