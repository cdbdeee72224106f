using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;

namespace Tenure.Tests;

static class HeaderTests
{
    static string InC(string name) => Regex.Replace(name.Replace("DType", "Dtype"), "(?<!^)[A-Z]", "_$0").ToLower();

    static int OffsetOf(FieldInfo field)
    {
        var method = new DynamicMethod("OffsetOf", typeof(int), [], restrictedSkipVisibility: true);
        ILGenerator il = method.GetILGenerator();
        LocalBuilder value = il.DeclareLocal(field.DeclaringType);
        il.Emit(OpCodes.Ldloca, value);
        il.Emit(OpCodes.Ldflda, field);
        il.Emit(OpCodes.Ldloca, value);
        il.Emit(OpCodes.Sub);
        il.Emit(OpCodes.Conv_I4);
        il.Emit(OpCodes.Ret);
        return (int)method.Invoke(null, null);
    }

    [Test(NotOnWindows = "it needs a compiler, and checks Windows' layout from Linux")]
    public static void StructsAndEnumsMatchTenureH()
    {
        var claims = new List<string>();
        Type[] types = typeof(Model).Assembly.GetTypes();
        foreach (Type type in types.Where(type => type.Name.StartsWith("Tn") && type.IsValueType && !type.IsEnum))
        {
            claims.Add($"sizeof({InC(type.Name)}) == {RuntimeHelpers.SizeOf(type.TypeHandle)}");
            foreach (FieldInfo field in type.GetFields())
                claims.Add($"offsetof({InC(type.Name)}, {InC(field.Name)}) == {OffsetOf(field)}");
        }
        foreach (Status status in Enum.GetValues<Status>())
            claims.Add($"TN_{InC($"{status}").ToUpper()} == {(int)status}");
        foreach (DType dtype in Enum.GetValues<DType>().Skip(1))
            claims.Add($"TN_{Regex.Replace($"{dtype}", @"(?<=Float\d)E", "_E").ToUpper()} == {(int)dtype}");
        FieldInfo exitWait = types.Single(type => type.Name == "Native").GetField("ExitWaitMs");
        claims.Add($"TN_EXIT_WAIT_MS == {exitWait.GetRawConstantValue()}");
        True(claims.Count > 150);

        using var folder = new TemporaryFolder();
        File.WriteAllLines(
            folder["claims.c"], ["#include <tenure.h>", .. claims.Select(claim => $"_Static_assert({claim}, \"\");")]);
        string[] check = ["-fsyntax-only", "-I", Path.Join(Root, "include"), folder["claims.c"]];
        Shell.Succeed(new("cc", check));
        Shell.Succeed(new("clang", ["--target=x86_64-windows-msvc", "-ffreestanding", .. check]));
    }
}
