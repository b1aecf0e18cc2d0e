// Zod would try to compile its parsers, which the page's policy forbids. This must run before any schema is made.
import { z } from "zod";

z.config({ jitless: true });
