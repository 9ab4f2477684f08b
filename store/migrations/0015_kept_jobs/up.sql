ALTER TABLE cluster ADD keep_jobs boolean NOT NULL DEFAULT true, ADD push_back boolean NOT NULL DEFAULT true;
