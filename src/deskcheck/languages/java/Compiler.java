import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;
import javax.tools.*;

/** For each line read, compiles the job's folder into a jar, and ends its errors with NUL. */
public class Compiler {
    public static void main(String[] libraries) throws Exception {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = javac.getStandardFileManager(null, Locale.ROOT, null);
        Path job = Path.of(System.getProperty("user.dir"));
        List<String> options = List.of(
            "-proc:none", "-nowarn", "-Xlint:none", "-XDstringConcat=inline",
            "-d", job.toString(), "-cp", libraries[0]);
        while (System.in.read() >= 0) {
            StringWriter errors = new StringWriter();
            List<JavaFileObject> sources = List.of(source(job, "Program.java"), source(job, "Deskcheck.java"));
            if (javac.getTask(errors, files, null, options, null, sources).call()) pack(job);
            System.out.write((errors.toString().replace('\0', ' ') + '\0').getBytes("UTF-8"));
            System.out.flush();
        }
    }

    static JavaFileObject source(Path job, String name) throws IOException {
        String text = Files.readString(job.resolve(name));
        return new SimpleJavaFileObject(java.net.URI.create(name), JavaFileObject.Kind.SOURCE) {
            public CharSequence getCharContent(boolean ignoreErrors) { return text; }

            // A public class may have any name.
            public boolean isNameCompatible(String simple, Kind kind) { return !simple.endsWith("-info"); }
        };
    }

    static void pack(Path job) throws IOException {
        try (ZipOutputStream jar = new ZipOutputStream(Files.newOutputStream(job.resolve("result")));
             DirectoryStream<Path> classes = Files.newDirectoryStream(job, "*.class")) {
            for (Path file : classes) {
                jar.putNextEntry(new ZipEntry(file.getFileName().toString()));
                Files.copy(file, jar);
            }
        }
    }
}
