mod files;
mod judging;
mod needs;
