//! Which vertices are connected: union–find, in which each tree is named by its lowest vertex.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Trees {
    lower: Vec<u32>,
    count: usize,
}

impl Trees {
    pub fn reset(&mut self, vertices: usize) {
        self.lower.clear();
        self.lower.extend(0..vertices as u32);
        self.count = vertices;
    }

    #[inline(always)]
    fn lowest(&mut self, mut vertex: u32) -> u32 {
        while self.lower[vertex as usize] != vertex {
            let further = self.lower[self.lower[vertex as usize] as usize];
            self.lower[vertex as usize] = further;
            vertex = further;
        }
        vertex
    }

    /// If the ends were apart, joins them and says which (0 or 1) was in the higher-named tree.
    #[inline(always)]
    pub fn join(&mut self, ends: [u32; 2]) -> Option<usize> {
        if self.count == 1 {
            return None;
        }
        let (a, b) = (self.lowest(ends[0]), self.lowest(ends[1]));
        if a == b {
            return None;
        }
        self.lower[a.max(b) as usize] = a.min(b);
        self.count -= 1;
        Some(usize::from(b > a))
    }
}
